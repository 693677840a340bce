#include "place.h"

#include <stdlib.h>
#include <unistd.h>

#include <libpq-fe.h>
#include <sqlite3.h>

#include "unit.h"

static int64_t ask_file(const char *path, const char *sql)
{
    sqlite3 *connection;
    sqlite3_stmt *statement;

    assert_int_equal(sqlite3_open(path, &connection), SQLITE_OK);
    assert_int_equal(sqlite3_prepare_v2(connection, sql, -1, &statement, NULL), SQLITE_OK);
    int code = sqlite3_step(statement);
    assert_true(code == SQLITE_ROW || code == SQLITE_DONE);
    int64_t answer = code == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    sqlite3_close(connection);
    return answer;
}

static int64_t ask_server(const char *url, const char *sql)
{
    PGconn *connection = PQconnectdb(url);

    PQclear(PQexec(connection, "SET client_min_messages = warning"));
    PGresult *result = PQexec(connection, sql);
    assert_string_equal(PQerrorMessage(connection), "");
    int64_t answer = PQntuples(result) > 0 ? strtoll(PQgetvalue(result, 0, 0), NULL, 10) : 0;
    PQclear(result);
    PQfinish(connection);
    return answer;
}

int64_t place_ask(const struct place *place, const char *sql)
{
    return (place->is_file ? ask_file : ask_server)(place->location, sql);
}

void place_make(struct place *place)
{
    const char *url = getenv("KVIT_TEST_POSTGRES");

    *place = (struct place){"/tmp/kvit-store-XXXXXX", .is_file = url == NULL};
    if (place->is_file) {
        assert_non_null(mkdtemp(place->folder));
        TEXT_FORMAT(place->location, "%s/kvit.db", place->folder);
    } else {
        TEXT_COPY(place->location, url);
        place_ask(place, "DROP SCHEMA IF EXISTS kvit CASCADE; CREATE SCHEMA kvit");
    }
}

void place_remove(const struct place *place)
{
    if (place->is_file) {
        assert_int_equal(unlink(place->location), 0);
        assert_int_equal(rmdir(place->folder), 0);
    }
}
