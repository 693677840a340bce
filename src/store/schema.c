#include "store/schema.h"

#include "base/crypto.h"

#define DOCUMENT_COLUMNS                                                                           \
    "document_number INTEGER, document_sign INTEGER, document_shift INTEGER,"                      \
    " document_number_in_shift INTEGER, document_time_s INTEGER, document_offset_s INTEGER,"       \
    " document_operation INTEGER, document_total_kopecks INTEGER"

/*
 * Each entry takes the store one version further. A released one is never edited.
 *
 * Times are Unix milliseconds. States, reasons and the like are the numbers of their enums. The
 * id's index is the only one on a random key: each row put in such an index costs a page write.
 */
static const char *const migrations[] = {
    "CREATE TABLE installation ("
    "  salt BLOB NOT NULL,"
    "  incarnation INTEGER NOT NULL,"
    "  pruned_through INTEGER NOT NULL DEFAULT 0,"     /* the log starts after this event */
    "  folded_through INTEGER NOT NULL DEFAULT 0,"     /* the last event that is in `totals` */
    "  retention_clock_ms INTEGER NOT NULL DEFAULT 0," /* see retention.h; 0 while it is off */
    "  went_back INTEGER NOT NULL DEFAULT 0,"          /* it may have forgotten what it did */
    "  moved_to TEXT," /* the server that has taken this file's place */
    "  roster INTEGER NOT NULL DEFAULT 0,"
    "  starts INTEGER NOT NULL);"

    /* Only in PostgreSQL has it a row: the server that the store last lived on. */
    "CREATE TABLE lineage ("
    "  system_id INTEGER NOT NULL,"
    "  database_id INTEGER NOT NULL,"
    "  timeline INTEGER NOT NULL,"
    "  commits INTEGER NOT NULL);"

    /* With its receipts counted by state. */
    "CREATE TABLE pools ("
    "  name TEXT PRIMARY KEY,"
    "  inn TEXT NOT NULL,"
    "  formats INTEGER NOT NULL DEFAULT 0,"
    "  key_name TEXT," /* its first name, once it has been renamed */
    "  is_retired INTEGER NOT NULL DEFAULT 0,"
    "  unseen_slots INTEGER NOT NULL DEFAULT 0,"
    "  is_held INTEGER NOT NULL DEFAULT 0,"
    "  queued INTEGER NOT NULL DEFAULT 0,"
    "  sent INTEGER NOT NULL DEFAULT 0,"
    "  review INTEGER NOT NULL DEFAULT 0,"
    "  done INTEGER NOT NULL DEFAULT 0,"
    "  failed INTEGER NOT NULL DEFAULT 0,"
    "  cancelled INTEGER NOT NULL DEFAULT 0,"
    "  queued_kopecks INTEGER NOT NULL DEFAULT 0,"
    "  sent_kopecks INTEGER NOT NULL DEFAULT 0,"
    "  review_kopecks INTEGER NOT NULL DEFAULT 0);"

    "CREATE TABLE former_names ("
    "  name TEXT PRIMARY KEY,"
    "  pool TEXT NOT NULL);"

    /* `token` tells one process from the next, and `generation` counts its configurations. */
    "CREATE TABLE nodes ("
    "  name TEXT PRIMARY KEY,"
    "  token INTEGER NOT NULL,"
    "  generation INTEGER NOT NULL,"
    "  is_alive INTEGER NOT NULL,"
    "  is_leaving INTEGER NOT NULL,"
    "  beats INTEGER NOT NULL,"
    "  lease_ms INTEGER NOT NULL,"
    "  version TEXT NOT NULL,"
    "  settings TEXT,"
    "  enrolled_ms INTEGER NOT NULL,"
    "  seen_ms INTEGER NOT NULL);"

    /* The slots of each node's configuration. */
    "CREATE TABLE offers ("
    "  slot TEXT NOT NULL,"
    "  node TEXT NOT NULL,"
    "  position INTEGER NOT NULL,"
    "  pool TEXT NOT NULL,"
    "  device TEXT NOT NULL,"
    "  endpoint TEXT NOT NULL,"
    "  failures INTEGER NOT NULL,"
    "  PRIMARY KEY (slot, node)) WITHOUT ROWID;"

    /* Those that are offered, as last found. */
    "CREATE TABLE slots ("
    "  name TEXT PRIMARY KEY,"
    "  position INTEGER NOT NULL,"
    "  pool TEXT NOT NULL,"
    "  device TEXT NOT NULL,"
    "  endpoint TEXT NOT NULL,"
    "  holder TEXT,"
    "  epoch INTEGER NOT NULL DEFAULT 0,"
    "  is_recalled INTEGER NOT NULL DEFAULT 0,"
    "  mode INTEGER NOT NULL DEFAULT 0,"
    "  health INTEGER NOT NULL DEFAULT 0,"
    "  reason INTEGER NOT NULL DEFAULT 0,"
    "  troubled_ms INTEGER,"
    "  detail TEXT);"
    "CREATE INDEX slots_by_position ON slots (position);"
    "CREATE INDEX slots_by_pool ON slots (pool);"

    /* The ledger of each drive ever seen, and what it last said of itself. */
    "CREATE TABLE drives ("
    "  id INTEGER PRIMARY KEY,"
    "  serial TEXT NOT NULL UNIQUE,"
    "  slot TEXT UNIQUE,"
    "  version INTEGER NOT NULL DEFAULT 0,"
    "  first_number INTEGER NOT NULL,"
    "  last_number INTEGER NOT NULL,"
    "  last_sign INTEGER NOT NULL DEFAULT 0,"
    "  is_unread INTEGER NOT NULL DEFAULT 0,"
    "  block INTEGER NOT NULL DEFAULT 0,"
    "  attempt_receipt INTEGER,"
    "  attempt_key BLOB,"
    "  attempt_endpoint TEXT,"
    "  attempt_ms INTEGER,"
    "  attempt_other_serial TEXT,"
    "  ruling_seen_number INTEGER NOT NULL DEFAULT 0,"
    "  ruling_document INTEGER NOT NULL DEFAULT 0,"
    "  inn TEXT NOT NULL,"
    "  last_slot TEXT,"
    "  attached_ms INTEGER,"
    "  retired_ms INTEGER,"
    "  written_off_ms INTEGER,"
    "  format INTEGER,"
    "  registration TEXT,"
    "  ofd_inn TEXT,"
    "  fns_site TEXT,"
    "  shift_number INTEGER,"
    "  warnings INTEGER,"
    "  expires_s INTEGER,"
    "  clock_s INTEGER,"
    "  ofd_backlog INTEGER,"
    "  ofd_oldest_s INTEGER,"
    "  reconciled_ms INTEGER," /* this and the next ten: see core/reconciliation.h */
    "  reconciled_number INTEGER NOT NULL DEFAULT 0,"
    "  reconciled_skipped INTEGER NOT NULL DEFAULT 0,"
    "  compared_number INTEGER NOT NULL DEFAULT 0,"
    "  revisited_number INTEGER NOT NULL DEFAULT 0,"
    "  pass_version INTEGER NOT NULL DEFAULT 0,"
    "  pass_stage INTEGER NOT NULL DEFAULT 0,"
    "  pass_is_whole INTEGER NOT NULL DEFAULT 0,"
    "  pass_reached INTEGER NOT NULL DEFAULT 0,"
    "  pass_goal INTEGER NOT NULL DEFAULT 0,"
    "  pass_skipped INTEGER NOT NULL DEFAULT 0,"
    "  pace_number INTEGER NOT NULL,"
    "  pace_ms INTEGER NOT NULL,"
    "  checked_ms INTEGER);"

    /* Attempts of drives that were written off, to be fenced before the next drive is taken. */
    "CREATE TABLE abandoned ("
    "  endpoint TEXT PRIMARY KEY,"
    "  attempt_key BLOB NOT NULL);"

    /* Also the keys of receipts that have not come: cancelled early, or awaited by another. */
    "CREATE TABLE receipts ("
    "  sequence INTEGER PRIMARY KEY,"
    "  id BLOB NOT NULL UNIQUE,"
    "  pool TEXT NOT NULL,"
    "  external_id TEXT NOT NULL,"
    "  fingerprint BLOB,"
    "  correlation_id TEXT,"
    "  operation INTEGER,"
    "  is_correction INTEGER,"
    "  total_kopecks INTEGER,"
    "  formats INTEGER,"
    "  pinned_slot TEXT,"
    "  after_external_id TEXT,"
    "  priority INTEGER,"
    "  not_before_ms INTEGER,"
    "  has_followers INTEGER NOT NULL DEFAULT 0,"
    "  repairs BLOB,"
    "  cleared_find INTEGER NOT NULL DEFAULT 0,"
    "  accepted_ms INTEGER,"
    "  changed_ms INTEGER,"
    "  state INTEGER NOT NULL,"
    "  stage INTEGER," /* the state as indexes know it: see receipts.h */
    "  reason INTEGER NOT NULL DEFAULT 0,"
    "  version INTEGER,"
    "  attempts INTEGER NOT NULL DEFAULT 0,"
    "  refused_by INTEGER NOT NULL DEFAULT 0,"
    "  slot TEXT,"
    "  error_code INTEGER,"
    "  error_text TEXT,"
    "  drive INTEGER," DOCUMENT_COLUMNS ") /* ROOM FOR UPDATES */;"
    "CREATE INDEX receipts_by_stage ON receipts (pool, stage, accepted_ms);"
    "CREATE INDEX receipts_repairing ON receipts (repairs) WHERE repairs IS NOT NULL;"
    "CREATE INDEX receipts_pinned ON receipts (pool, pinned_slot)"
    "  WHERE pinned_slot IS NOT NULL AND stage <= 2;"

    /*
     * An index on (drive, number) alone would grow in one place per drive, as costly as a random
     * key. Led by a coarse sequence it grows at its end, and a look-up tries each stretch.
     */
    "CREATE INDEX receipts_by_document ON receipts ((sequence / 1024), drive, document_number)"
    "  WHERE document_number IS NOT NULL;"
    "CREATE INDEX receipts_by_total ON receipts ((sequence / 4096), total_kopecks);"

    /* Never updated: the tags as they are sent, and the request as it came. */
    "CREATE TABLE bodies ("
    "  receipt INTEGER PRIMARY KEY,"
    "  account TEXT NOT NULL,"
    "  warnings TEXT,"
    "  callback_url TEXT,"
    "  tags BLOB NOT NULL,"
    "  request BLOB NOT NULL);"
    "CREATE INDEX bodies_with_callbacks ON bodies (receipt) WHERE callback_url IS NOT NULL;"

    /* Only what can be claimed. */
    "CREATE TABLE queue ("
    "  pool TEXT NOT NULL,"
    "  lane INTEGER NOT NULL,"
    "  rank INTEGER NOT NULL,"
    "  receipt INTEGER NOT NULL,"
    "  formats INTEGER NOT NULL,"
    "  shunned_drive INTEGER,"
    "  shunned_until_ms INTEGER,"
    "  PRIMARY KEY (pool, lane, rank, receipt)) WITHOUT ROWID;"

    "CREATE TABLE pins ("
    "  pool TEXT NOT NULL,"
    "  slot TEXT NOT NULL,"
    "  receipt INTEGER NOT NULL,"
    "  is_ready INTEGER NOT NULL,"
    "  PRIMARY KEY (pool, slot, receipt)) WITHOUT ROWID;"

    /* A hold has no predecessor. A follower that is in review is not due. */
    "CREATE TABLE waits ("
    "  receipt INTEGER PRIMARY KEY,"
    "  predecessor BLOB,"
    "  span_ms INTEGER NOT NULL,"
    "  since_ms INTEGER NOT NULL,"
    "  due_ms INTEGER);"
    "CREATE INDEX waits_by_predecessor ON waits (predecessor) WHERE predecessor IS NOT NULL;"
    "CREATE INDEX waits_by_time ON waits (due_ms);"
    "CREATE INDEX waits_by_start ON waits (since_ms) WHERE due_ms IS NOT NULL;"

    "CREATE TABLE events ("
    "  sequence INTEGER PRIMARY KEY,"
    "  at_ms INTEGER NOT NULL,"
    "  kind INTEGER NOT NULL,"
    "  receipt INTEGER,"
    "  review INTEGER,"
    "  slot TEXT,"
    "  version INTEGER NOT NULL,"
    "  state INTEGER NOT NULL,"
    "  reason INTEGER NOT NULL,"
    "  detail TEXT,"
    "  incarnation INTEGER NOT NULL);"
    "CREATE INDEX events_by_receipt ON events (receipt) WHERE receipt IS NOT NULL;"

    /* See labels.h. With the + 0, PostgreSQL cannot prefer a walk along the primary key. */
    "CREATE INDEX events_of_rare_types ON events (kind, state, (sequence + 0))"
    "  WHERE kind <> 0 OR state = 2 OR state > 3;"

    /* What the event of a rejected command tells. */
    "CREATE TABLE rejection_events ("
    "  event INTEGER NOT NULL UNIQUE,"
    "  account TEXT NOT NULL,"
    "  source TEXT,"
    "  pool TEXT,"
    "  external_id TEXT,"
    "  correlation_id TEXT,"
    "  code TEXT NOT NULL,"
    "  detail TEXT,"
    "  errors TEXT,"
    "  review INTEGER);"

    /* What sources brought and the intake refused. The reason is that of the latest refusal. */
    "CREATE TABLE rejections ("
    "  sequence INTEGER PRIMARY KEY,"
    "  digest BLOB UNIQUE," /* NULL once the same text has been rejected anew */
    "  source TEXT NOT NULL,"
    "  account TEXT NOT NULL,"
    "  place TEXT,"
    "  size INTEGER NOT NULL,"
    "  review INTEGER,"
    "  retries INTEGER NOT NULL DEFAULT 0,"
    "  is_due INTEGER NOT NULL DEFAULT 0," /* for a retry */
    "  is_pruned INTEGER NOT NULL DEFAULT 0,"
    "  code TEXT NOT NULL,"
    "  detail TEXT,"
    "  errors TEXT,"
    "  corrected_by TEXT,"
    "  correction BLOB,"
    "  body BLOB NOT NULL);"
    "CREATE INDEX rejections_due ON rejections (sequence) WHERE is_due = 1;"
    "CREATE INDEX rejections_kept ON rejections (sequence) WHERE is_pruned = 0;"

    "CREATE TABLE slot_versions ("
    "  slot TEXT PRIMARY KEY,"
    "  version INTEGER NOT NULL);"

    /* Every event up to `place` has been delivered, or passed over, or is in `deliveries`. */
    "CREATE TABLE subscriptions ("
    "  name TEXT PRIMARY KEY,"
    "  type TEXT NOT NULL,"
    "  place INTEGER NOT NULL,"
    "  holder INTEGER NOT NULL DEFAULT 0,"
    "  rewinds INTEGER NOT NULL DEFAULT 0,"
    "  node TEXT,"
    "  is_paused INTEGER NOT NULL DEFAULT 0,"
    "  delivered INTEGER NOT NULL DEFAULT 0,"
    "  retrying INTEGER NOT NULL DEFAULT 0,"
    "  in_review INTEGER NOT NULL DEFAULT 0,"
    "  down_ms INTEGER,"
    "  failure TEXT,"
    "  review INTEGER);"

    /* Events set aside. Only the first of a thread is due, and none that is in review. */
    "CREATE TABLE deliveries ("
    "  subscription TEXT NOT NULL,"
    "  event INTEGER NOT NULL,"
    "  thread TEXT NOT NULL,"
    "  attempts INTEGER NOT NULL,"
    "  first_ms INTEGER NOT NULL,"
    "  due_ms INTEGER,"
    "  review INTEGER,"
    "  PRIMARY KEY (subscription, event)) WITHOUT ROWID;"
    "CREATE INDEX deliveries_by_thread ON deliveries (subscription, thread, event);"
    "CREATE INDEX deliveries_due ON deliveries (subscription, due_ms) WHERE due_ms IS NOT NULL;"

    "CREATE TABLE reviews ("
    "  id INTEGER PRIMARY KEY,"
    "  version INTEGER NOT NULL DEFAULT 1,"
    "  kind INTEGER NOT NULL,"
    "  cause INTEGER NOT NULL,"
    "  slot TEXT,"
    "  subject TEXT,"
    "  drive INTEGER,"
    "  receipt INTEGER,"
    "  reference INTEGER NOT NULL,"
    "  in_doubt INTEGER NOT NULL,"
    "  is_ready INTEGER NOT NULL,"
    "  opened_ms INTEGER NOT NULL,"
    "  overdue_ms INTEGER,"
    "  closed_ms INTEGER,"
    "  owner TEXT,"
    "  detail TEXT,"
    "  recorded_number INTEGER NOT NULL,"
    "  found_number INTEGER NOT NULL,"
    "  found_serial TEXT,"
    "  attempts INTEGER,"
    "  first_attempt_ms INTEGER,"
    "  last_attempt_ms INTEGER,"
    "  stray_count INTEGER NOT NULL);"
    "CREATE INDEX reviews_open ON reviews (id) WHERE closed_ms IS NULL;"
    "CREATE INDEX reviews_by_kind ON reviews (kind, id) WHERE closed_ms IS NULL;"
    "CREATE INDEX reviews_by_receipt ON reviews (receipt) WHERE closed_ms IS NULL;"
    "CREATE INDEX reviews_by_event ON reviews (reference) WHERE kind = 80;" /* undelivered */
    "CREATE INDEX reviews_by_age ON reviews (opened_ms)"
    "  WHERE closed_ms IS NULL AND overdue_ms IS NULL;"

    /* All that operators have done. Never updated. */
    "CREATE TABLE trail ("
    "  id INTEGER PRIMARY KEY,"
    "  at_ms INTEGER NOT NULL,"
    "  operator TEXT,"
    "  action TEXT NOT NULL,"
    "  review INTEGER,"
    "  review_version INTEGER,"
    "  subject TEXT,"
    "  detail TEXT,"
    "  comment TEXT);"
    "CREATE INDEX trail_by_review ON trail (review, id) WHERE review IS NOT NULL;"

    /* Documents in drives' archives that no open attempt accounts for: see finds.h. */
    "CREATE TABLE finds ("
    "  id INTEGER PRIMARY KEY,"
    "  state INTEGER NOT NULL,"
    "  drive INTEGER NOT NULL,"
    "  inn TEXT NOT NULL,"
    "  receipt INTEGER,"
    "  marker BLOB,"
    "  is_suspect INTEGER NOT NULL,"
    "  is_short INTEGER NOT NULL," DOCUMENT_COLUMNS ");"
    "CREATE INDEX finds_by_marker ON finds (marker) WHERE state < 2;"
    "CREATE UNIQUE INDEX finds_by_document ON finds (document_number, drive, document_sign);"
    "CREATE INDEX finds_by_total ON finds (inn, document_total_kopecks, id)"
    "  WHERE state = 0 AND is_suspect = 1;"
    "CREATE INDEX finds_by_receipt ON finds (receipt) WHERE state < 2 AND receipt IS NOT NULL;"
    "CREATE INDEX finds_open ON finds (inn, id, is_suspect)"
    "  WHERE state = 0 AND receipt IS NULL;"

    /* For charts: see samples.h. The four after the key stand as they did at its last sample. */
    "CREATE TABLE samples ("
    "  step_s INTEGER NOT NULL,"
    "  at_s INTEGER NOT NULL,"
    "  event INTEGER NOT NULL,"
    "  accepted INTEGER NOT NULL,"
    "  formed INTEGER NOT NULL,"
    "  backlog INTEGER NOT NULL,"
    "  peak INTEGER NOT NULL,"
    "  timed INTEGER NOT NULL,"
    "  waited_ms INTEGER NOT NULL,"
    "  slowest_ms INTEGER NOT NULL,"
    "  PRIMARY KEY (step_s, at_s)) WITHOUT ROWID;"

    /* For reports: see totals.h. */
    "CREATE TABLE totals ("
    "  pool TEXT NOT NULL,"
    "  grain INTEGER NOT NULL,"
    "  day INTEGER NOT NULL,"
    "  shelf INTEGER NOT NULL,"
    "  lines BLOB NOT NULL);"
    "CREATE UNIQUE INDEX totals_by_day ON totals (pool, grain, day, shelf);"

    "CREATE TABLE sign_outs ("
    "  id INTEGER PRIMARY KEY,"
    "  session BLOB NOT NULL,"
    "  expires_ms INTEGER NOT NULL);"

    /* Between the store and an archive. The document is the archive's, and 0 is none. */
    "CREATE TABLE differences ("
    "  review INTEGER NOT NULL,"
    "  drive INTEGER NOT NULL,"
    "  discord INTEGER NOT NULL,"
    "  is_void INTEGER NOT NULL DEFAULT 0," /* an operator has had it rechecked */
    "  number INTEGER NOT NULL,"
    "  receipt INTEGER NOT NULL,"
    "  recorded_sign INTEGER NOT NULL,"
    "  recorded_kopecks INTEGER NOT NULL,"
    "  recorded_operation INTEGER NOT NULL,"
    "  is_short INTEGER NOT NULL,"
    "  marker TEXT," DOCUMENT_COLUMNS ");"
    "CREATE INDEX differences_by_review ON differences (review, number, receipt);"
    "CREATE INDEX differences_by_document ON differences (drive, number);"

    /* The documents that are a review's evidence. */
    "CREATE TABLE strays ("
    "  review INTEGER NOT NULL,"
    "  reason INTEGER NOT NULL,"
    "  is_short INTEGER NOT NULL,"
    "  is_candidate INTEGER NOT NULL,"
    "  serial TEXT,"
    "  marker TEXT," DOCUMENT_COLUMNS ");"
    "CREATE INDEX strays_by_document ON strays (serial, document_number);"
    "CREATE INDEX strays_by_review ON strays (review);",
};

int64_t schema_version(struct db *db)
{
    struct db_result result;

    db_ask(db, &result, "SELECT max(version) FROM migrations");
    return db_first_integer(&result);
}

int64_t schema_latest(void)
{
    return COUNT_OF(migrations);
}

bool schema_is_known(int64_t version, struct error *error)
{
    return (version >= 0 && version <= schema_latest()) ||
           FAIL(error, "it has format %lld, and this kvit knows formats up to %zu; upgrade kvit",
                (long long)version, COUNT_OF(migrations));
}

bool schema_is_in_place(struct db *db, struct error *error)
{
    struct db_result result;

    db_ask(db, &result, "SELECT moved_to FROM installation WHERE moved_to IS NOT NULL");
    if (db_rows(&result) == 0)
        return true;

    struct db_row row = db_row(&result, 0);
    return FAIL(error,
                "it has been moved to %s, and a second copy could form receipts twice; use that "
                "store, or if it is lost, `kvit restore` this file",
                db_take_text(&row));
}

int64_t schema_migrate(struct db *db, int64_t wanted)
{
    db_script(db, "CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY)");

    int64_t found = schema_version(db);
    for (int64_t version = found; version >= 0 && version < wanted; version++) {
        db_script(db, migrations[version]);
        DB_RUN(db, NULL, "INSERT INTO migrations VALUES ($1)", db_integer(version + 1));
    }
    return found;
}

static bool read_salt(struct db *db, uint8_t salt[SALT_SIZE], bool is_new)
{
    struct db_result result;

    if (is_new) {
        crypto_random(salt, SALT_SIZE);
        DB_RUN(db, NULL, "INSERT INTO installation (salt, incarnation, starts) VALUES ($1, 1, 0)",
               db_blob(salt, SALT_SIZE));
    }

    /* So a store that cannot be written shows at the start. */
    db_script(db, "UPDATE installation SET starts = starts + 1");

    DB_ASK(db, &result, "SELECT salt FROM installation WHERE length(salt) = $1",
           db_integer(SALT_SIZE));
    if (db_rows(&result) != 1)
        return false;
    struct db_row row = db_row(&result, 0);
    db_take_fixed(&row, salt, SALT_SIZE);
    return true;
}

bool schema_prepare(struct db *db, uint8_t salt[SALT_SIZE], struct error *error)
{
    struct arena arena = {0};

    db_begin_to(db, DB_WRITE_LONG, &arena);
    int64_t found = schema_migrate(db, schema_latest());
    bool is_ready =
        schema_is_known(found, error) && schema_is_in_place(db, error) &&
        (read_salt(db, salt, found == 0) || FAIL(error, "its table \"installation\" is damaged"));
    enum db_fault fault = db_commit(db, error);

    arena_clear(&arena);
    return fault == DB_FINE && is_ready;
}
