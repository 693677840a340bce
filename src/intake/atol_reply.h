/* ATOL Online's answers other than a report. Each function here ends the request. */
#pragma once

#include "net/http_server.h"

enum atol_refusal_kind {
    ATOL_NO_PATH,
    ATOL_NO_METHOD,
    ATOL_BAD_JSON,
    ATOL_BAD_MEDIA_TYPE,
    ATOL_BAD_LOGIN_REQUEST,
    ATOL_WRONG_PASSWORD,
    ATOL_NO_TOKEN,
    ATOL_EXPIRED_TOKEN,
    ATOL_NO_GROUP,
    ATOL_NO_OPERATION,
    ATOL_NO_RECEIPT,
    ATOL_INVALID,
    ATOL_REPEAT,

    /* Never a 400: django-atol and Magento keep the id only after a status they do not expect. */
    ATOL_LIMITED,
    ATOL_UNAVAILABLE,
    ATOL_REPORT_UNAVAILABLE,
};

struct atol_refusal {
    enum atol_refusal_kind kind;
    const struct uuid *receipt; /* may be NULL */
    int64_t retry_after_s;      /* for the last three kinds; at least 1 is sent */
};

/* A request, and where its answer gets the time and an error's id. */
struct atol_reply {
    struct http_request *request;
    struct loop *loop;
};

void atol_reply_token(struct atol_reply reply, const char *token);
void atol_reply_accepted(struct atol_reply reply, struct uuid receipt);

PRINTF_LIKE(3)
void atol_reply_refuse(struct atol_reply reply, struct atol_refusal refusal, const char *format,
                       ...);
