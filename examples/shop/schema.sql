-- The shop's own tables. `kvit outbox-schema` prints the fourth, kvit_outbox.

create table orders (
    id             text primary key,
    item           text not null,
    price          numeric(12, 2) not null,
    email          text not null,
    fiscal_state   text not null default 'new',
    fiscal_version integer not null default 0,  -- of the latest event applied
    fiscal_detail  text                         -- the QR string, or why there is no receipt
);

-- The events that have been applied. A row may be deleted once kvit has pruned its event.
create table inbox (
    event_id    uuid primary key,
    received_at timestamptz not null default now()
);

-- One row: how far the feed has been read.
create table feed (position text not null);
insert into feed values ('');
