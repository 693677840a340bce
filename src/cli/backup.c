/* kvit backup: has a running server make a backup, fetches it and verifies it. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/calendar.h"
#include "base/json_write.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "net/http_client.h"
#include "store/backup.h"

enum { POLL_MS_LEAST = 5, POLL_MS_MOST = 250, MEGABYTE = 1000000 };

/* A failure that leaves the error empty has been printed by the client. */
struct download {
    struct client *client;
    const char *path;
    struct buffer temporary;
    int file;
    struct buffer target; /* of the backup on the server; empty until it has been ordered */
    int64_t size;
    struct backup_facts facts;
    struct error error;
};

/* The caller frees the result. */
static struct json *ask(struct download *download, const char *method, const char *target)
{
    struct client_answer answer;

    if (!client_ask(download->client, method, target, NULL, &answer))
        return NULL;
    if (answer.status / 100 == 2 && json_text(json_get(answer.json, "id")) != NULL)
        return answer.json;
    client_complain(download->client, &answer);
    json_free(answer.json);
    return NULL;
}

static bool order(struct download *download)
{
    struct json *status = ask(download, "POST", "/v1/backups");

    if (status == NULL)
        return false;
    buffer_add_text(&download->target, "/v1/backups/");
    http_add_encoded(&download->target, json_text(json_get(status, "id")));
    json_free(status);
    return true;
}

static bool note_status(struct download *download, const struct json *status)
{
    const char *failure = json_text(json_get(status, "error"));
    int64_t rows;

    if (failure != NULL)
        return FAIL(&download->error, "the server could not copy its store: %s", failure);
    if (json_integer(json_get(status, "bytes"), 1, INT64_MAX, &download->size))
        return true;
    if (!json_integer(json_get(status, "rows"), 0, INT64_MAX, &rows))
        return FAIL(&download->error, "the server does not answer as kvit does");
    return progress_tell_rows(NULL, "copying", rows, &download->error);
}

static bool await_copy(struct download *download)
{
    for (int64_t pause_ms = POLL_MS_LEAST; download->size == 0;
         pause_ms = lesser(2 * pause_ms, POLL_MS_MOST)) {
        usleep((useconds_t)pause_ms * 1000);

        struct json *status = ask(download, "GET", buffer_text(&download->target));
        bool goes_on = status != NULL && note_status(download, status);
        json_free(status);
        if (!goes_on)
            return false;
    }
    return true;
}

static bool fetch_piece(struct download *download, int64_t offset, struct buffer *piece)
{
    struct client_answer answer;
    struct buffer target = {0};

    buffer_format(&target, "%s/content?offset=%" PRId64, buffer_text(&download->target), offset);
    piece->size = 0;
    bool is_answered = client_ask(download->client, "GET", buffer_text(&target), piece, &answer);
    buffer_clear(&target);
    if (is_answered && piece->size == 0)
        client_complain(download->client, &answer);
    json_free(answer.json);
    return piece->size > 0;
}

static bool write_piece(struct download *download, struct bytes rest)
{
    while (rest.size > 0) {
        ssize_t count = write(download->file, rest.data, rest.size);

        if (count < 0)
            return FAIL(&download->error, "%s", strerror(errno));
        rest = bytes_of(rest.data + count, rest.size - (size_t)count);
    }
    return true;
}

static bool fetch(struct download *download)
{
    struct buffer piece = {0};
    bool goes_on = true;

    for (int64_t offset = 0; goes_on && offset < download->size; offset += (int64_t)piece.size)
        goes_on = progress_tell(&download->error, "fetching: %" PRId64 " of %" PRId64 " MB",
                                offset / MEGABYTE, download->size / MEGABYTE) &&
                  fetch_piece(download, offset, &piece) &&
                  write_piece(download, buffer_bytes(&piece));
    buffer_clear(&piece);
    return goes_on && (fsync(download->file) == 0 || FAIL(&download->error, "%s", strerror(errno)));
}

static bool receive(struct download *download)
{
    if (!order(download))
        return false;

    bool is_fetched = await_copy(download) && fetch(download);
    if (is_fetched || download->error.text[0] != '\0')
        json_free(ask(download, "DELETE", buffer_text(&download->target)));
    return is_fetched;
}

static bool keep(struct download *download)
{
    const char *temporary = buffer_text(&download->temporary);
    struct error *error = &download->error;

    if (!backup_verify(temporary, (struct copy_watcher){progress_tell_rows}, &download->facts,
                       error))
        return false;
    if (download->facts.made_ms == 0)
        return FAIL(error, "what the server sent has no seal");

    /* Both fail if the name has been taken meanwhile. Each file system has one or the other. */
    if (link(temporary, download->path) != 0 &&
        renameat2(AT_FDCWD, temporary, AT_FDCWD, download->path, RENAME_NOREPLACE) != 0)
        return FAIL(error, "%s", strerror(errno));
    return backup_sync_folder(download->path, error);
}

static bool download_to_path(struct download *download)
{
    if (faccessat(AT_FDCWD, download->path, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
        return FAIL(&download->error, "it exists, and is never overwritten; give a new name");
    buffer_format(&download->temporary, "%s.part-XXXXXX", download->path);
    download->file = mkostemp((char *)buffer_text(&download->temporary), O_CLOEXEC);
    if (download->file < 0)
        return FAIL(&download->error, "%s", strerror(errno));

    bool is_kept = receive(download) && keep(download);
    close(download->file);
    backup_remove(buffer_text(&download->temporary));
    return is_kept;
}

static void report(const struct download *download, bool as_json)
{
    const struct backup_facts *facts = &download->facts;
    struct buffer out = {0};

    if (!as_json) {
        print_line("Wrote and verified %s: %" PRId64 " receipt%s as of %s, %.1f MB.",
                   download->path, facts->receipts, text_plural(facts->receipts),
                   calendar_format_utc(facts->made_ms).text, (double)download->size / MEGABYTE);
        return;
    }
    json_open_object(&out, NULL);
    json_put_text(&out, "file", download->path);
    json_put_text(&out, "made_at", calendar_format_utc(facts->made_ms).text);
    json_put_integer(&out, "receipts", facts->receipts);
    json_put_integer(&out, "rows", facts->rows);
    json_put_integer(&out, "bytes", download->size);
    json_close_object(&out);
    print_raw(buffer_bytes(&out));
    buffer_clear(&out);
}

int backup_main(int argc, char **argv)
{
    struct client_options options = {0};
    struct client_flags flags = client_flags(&options);
    struct download download = {0};

    usage_parse(&(struct usage){"backup FILE [OPTIONS]",
                                "Writes a consistent backup of a running server's store to a new "
                                "file, and verifies it.\nIt needs an operator's token. The file "
                                "holds buyers' contacts: keep it private.",
                                "kvit backup /backups/kvit-$(date +%F).db", flags.table,
                                .operand = &download.path},
                argc, argv);
    if (download.path == NULL || download.path[0] == '\0')
        usage_fail(argv[0], "give the name of a new file");
    download.client = client_new(&options, ROLE_OPERATOR, NULL);
    if (download.client == NULL)
        return EXIT_FAILURE;

    progress_begin();
    bool is_done = download_to_path(&download);
    progress_clear();
    if (is_done)
        report(&download, options.json != NULL);
    else if (download.error.text[0] != '\0')
        (void)print_failure("no backup was written to %s: %s", download.path, download.error.text);
    buffer_clear(&download.target);
    buffer_clear(&download.temporary);
    client_free(download.client);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
