/* The subcommands. Each gets its own name as argv[0] and returns the exit status. */
#pragma once

enum { EXIT_USAGE = 2, EXIT_DIFFERENCES = 3 };

int backup_main(int argc, char **argv);
int check_main(int argc, char **argv);
int demo_main(int argc, char **argv);
int drives_main(int argc, char **argv);
int emulate_main(int argc, char **argv);
int events_main(int argc, char **argv);
int init_main(int argc, char **argv);
int nodes_main(int argc, char **argv);
int outbox_schema_main(int argc, char **argv);
int move_main(int argc, char **argv);
int pool_main(int argc, char **argv);
int reconcile_main(int argc, char **argv);
int rejected_main(int argc, char **argv);
int report_main(int argc, char **argv);
int restore_main(int argc, char **argv);
int review_main(int argc, char **argv);
int schema_main(int argc, char **argv);
int send_main(int argc, char **argv);
int serve_main(int argc, char **argv);
int slots_main(int argc, char **argv);
int sources_main(int argc, char **argv);
int status_main(int argc, char **argv);
int subscription_main(int argc, char **argv);
