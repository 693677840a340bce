/* A document that a drive has signed. */
#pragma once

#include "base/calendar.h"
#include "fiscal/receipt.h"

enum { SERIAL_SIZE = 17 }; /* a drive's 16 digits, and a NUL */

enum document_kind {
    DOCUMENT_RECEIPT,    /* or the strict-reporting form that stands for one */
    DOCUMENT_CORRECTION, /* likewise */
    DOCUMENT_REPORT,     /* a shift opened or closed, or the state of settlements */
    DOCUMENT_OTHER,      /* a registration, or the drive's closing */
};

/* What identifies a formed receipt to its buyer and to the tax service. */
struct attributes {
    char serial[SERIAL_SIZE]; /* empty if not told */
    uint32_t number;
    uint32_t sign;
    uint32_t shift, number_in_shift; /* 0 if not told */
    struct local_time time;
    enum operation operation; /* OPERATION_UNKNOWN if not told */
    int64_t total_kopecks;    /* -1 if not told */
};

struct document {
    enum document_kind kind;
    struct attributes attributes; /* for a kind other than a receipt or correction, the number */
    bool is_short;                /* the drive has kept only its short record, without tags */
    struct bytes tags;
};

struct qr_text {
    char text[112];
};

/* The string in a receipt's QR code: t=…&s=…&fn=…&i=…&fp=…&n=… */
struct qr_text document_qr(const struct attributes *attributes);

/* Sets the attributes that a QR string tells. False, changing nothing, if it is not one. */
MUST_USE bool document_read_qr(const char *text, struct attributes *attributes);
