/*
 * Payloads. A request is a command, a password and arguments; a reply is the same command, an
 * error code and data. Numbers are little-endian.
 */
#pragma once

#include "fiscal/drive.h"

enum shtrih_command {
    SHTRIH_SHORT_STATUS = 0x10,
    SHTRIH_LONG_STATUS = 0x11,
    SHTRIH_WRITE_SETTING = 0x1E,
    SHTRIH_READ_SETTING = 0x1F,
    SHTRIH_CLOSE_SHIFT = 0x41,
    SHTRIH_CANCEL_RECEIPT = 0x88,
    SHTRIH_OPEN_RECEIPT = 0x8D,
    SHTRIH_CONTINUE_PRINTING = 0xB0,
    SHTRIH_LOAD_BLOCK = 0xDD,
    SHTRIH_OPEN_SHIFT = 0xE0,
    SHTRIH_DRIVE_STATUS = 0xFF01,
    SHTRIH_DRIVE_EXPIRY = 0xFF03,
    SHTRIH_CANCEL_DOCUMENT = 0xFF08,
    SHTRIH_REGISTRATION = 0xFF09,
    SHTRIH_FIND_DOCUMENT = 0xFF0A,
    SHTRIH_DOCUMENT_TAG = 0xFF0C,
    SHTRIH_BEGIN_CORRECTION = 0xFF35,
    SHTRIH_OFD_STATUS = 0xFF39,
    SHTRIH_BEGIN_READING = 0xFF3A,
    SHTRIH_READ_TAGS = 0xFF3B,
    SHTRIH_SHIFT_STATUS = 0xFF40,
    SHTRIH_BEGIN_SHIFT_OPENING = 0xFF41,
    SHTRIH_BEGIN_SHIFT_CLOSING = 0xFF42,
    SHTRIH_CLOSE_RECEIPT = 0xFF45,
    SHTRIH_ITEM = 0xFF46,
    SHTRIH_CLOSE_CORRECTION = 0xFF4A,
    SHTRIH_ITEM_TAG = 0xFF4D,
    SHTRIH_CHECK_MARK = 0xFF61,
    SHTRIH_LOADED_TAG = 0xFF64,
    SHTRIH_BIND_MARK = 0xFF67,
    SHTRIH_SETTLE_MARK = 0xFF69,
};

/* The errors that the driver acts on. */
enum {
    SHTRIH_ERROR_NO_DATA = 0x08,
    SHTRIH_ERROR_DRIVE_TIMEOUT = 0x2F,
    SHTRIH_ERROR_DRIVE_SILENT = 0x30,
    SHTRIH_ERROR_BAD_ARGUMENT = 0x33,
    SHTRIH_ERROR_PRINTING = 0x50,
    SHTRIH_ERROR_AWAITS_CONTINUE = 0x58,
    SHTRIH_ERROR_NO_TABLE = 0x5D,
    SHTRIH_ERROR_NO_PAPER = 0x6B,
    SHTRIH_ERROR_WRONG_SUBMODE = 0x72,
    SHTRIH_ERROR_WRONG_MODE = 0x73,
};

/* A field in the first row of a table of settings: the table, and then the field. */
enum shtrih_setting {
    SHTRIH_SETTING_VAT_SOURCE = 1 << 8 | 14, /* 0: the register computes VAT */
    SHTRIH_SETTING_NO_PAPER = 17 << 8 | 7,   /* 0 prints, 1 skips one document, 2 skips all */
    SHTRIH_SETTING_FORMAT = 17 << 8 | 17,    /* as tag 1209 */
    SHTRIH_SETTING_VAT_20 = 17 << 8 | 71,    /* 1 turns 20% into 22%, 2 leaves it */
    SHTRIH_SETTING_OFD_INN = 18 << 8 | 12,
    SHTRIH_SETTING_FNS_SITE = 18 << 8 | 13,
};

enum { SHTRIH_PASSWORD_SIZE = 4, SHTRIH_ARGUMENTS_MAX = 249 };

struct shtrih_answer {
    enum shtrih_command command;
    uint8_t error;
    struct bytes data;
};

/* Appends the start of a request, which the arguments follow. */
void shtrih_command_put(struct buffer *out, enum shtrih_command command, uint32_t password);

/* Appends the arguments that name a setting. */
void shtrih_command_put_setting(struct buffer *out, enum shtrih_setting setting);

/* Takes the command off the front of a request or a reply; 0 if it has none. */
enum shtrih_command shtrih_command_take(struct bytes *payload);

/* Whether it leaves the register's documents and settings as they are. */
bool shtrih_command_only_reads(enum shtrih_command command);

/* False if it is cut short, which a success is when it lacks data that the driver reads. */
MUST_USE bool shtrih_command_read_answer(struct bytes payload, struct shtrih_answer *answer);

/* What an error means, and whose fault it is. */
struct fault shtrih_command_fault(const struct shtrih_answer *answer);

/* Year less 2000, month, day, hour and minute, as local seconds. 0 if that is no time. */
int64_t shtrih_command_time(struct bytes data, size_t offset);

/* Copies an ASCII field without its padding; empty if it is not printable or does not fit. */
void shtrih_command_text(struct bytes data, size_t offset, size_t size, char *text, size_t room);

/* Appends a payload in hex, with ** for each byte of a password or of a person's details. */
void shtrih_command_show(struct buffer *out, struct bytes payload, bool is_request);
