#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/decimal.h"
#include "load.h"

int load_connect(const struct addrinfo *address)
{
    const struct timeval patience = {.tv_sec = 5};
    int link = socket(address->ai_family, SOCK_STREAM, 0);

    if (link < 0)
        return -1;
    setsockopt(link, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(link, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (connect(link, address->ai_addr, address->ai_addrlen) == 0)
        return link;

    int cause = errno;
    close(link);
    errno = cause;
    return -1;
}

void load_add_request(struct buffer *out, struct bytes head, struct bytes body)
{
    buffer_add(out, head.data, head.size);
    buffer_add_text(out, "Content-Length: ");
    buffer_add_text(out, decimal_format((int64_t)body.size, 0).text);
    buffer_add_text(out, "\r\n\r\n");
    buffer_add(out, body.data, body.size);
}

static bool starts_with(const char *line, const char *start)
{
    return strncasecmp(line, start, strlen(start)) == 0;
}

bool load_read_reply(struct buffer *input, struct reply *reply)
{
    const char *head = buffer_text(input), *end = strstr(head, "\r\n\r\n");

    if (end == NULL || end - head < (ptrdiff_t)strlen("HTTP/1.1 200"))
        return false;
    *reply = (struct reply){.status = (int)strtol(head + strlen("HTTP/1.1"), NULL, 10)};
    for (const char *line = head; line < end; line = strchr(line, '\n') + 1) {
        if (starts_with(line, "Content-Length:"))
            reply->body.size = strtoul(line + strlen("Content-Length:"), NULL, 10);
        else if (starts_with(line, "Connection: close"))
            reply->closing = true;
    }
    reply->body.data = (const uint8_t *)end + 4;
    return reply->body.size <= input->size - (size_t)(reply->body.data - input->data);
}
