#include "cli/config_broker.h"

#include "base/calendar.h"

enum { TARGET_LENGTH_MAX = 249 }; /* Kafka's limit; RabbitMQ's is 255 */

void config_refuse_key(const struct section *section, enum broker_kind kind, const char *key)
{
    const struct setting *setting = section_list(section, key);

    if (setting != NULL)
        setting_fail(setting, "it does not go with type \"%s\"; remove it", broker_kind_name(kind));
}

static void read_address(const struct section *section, struct broker_settings *broker)
{
    bool is_kafka = broker->kind == BROKER_KAFKA;
    const char *key = is_kafka ? "brokers" : "url";
    struct error why;

    config_refuse_key(section, broker->kind, is_kafka ? "url" : "brokers");
    broker->address = section_text(section, key, NULL);
    if (broker->address == NULL)
        section_fail(section, "add %s", key);
    else if (!broker_check_address(broker, &why))
        setting_fail(section_get(section, key), "%s", why.text);
}

static void read_kafka_security(const struct section *section, struct broker_settings *broker)
{
    const char *sasl = section_text(section, "sasl", NULL);

    broker->has_tls =
        section_flag(section, "tls", broker->ca_file != NULL || broker->key_file != NULL);
    if (sasl == NULL && broker->user != NULL)
        section_fail(section, "add sasl, the way in which the user logs in");
    else if (sasl != NULL && broker->user == NULL)
        section_fail(section, "sasl needs a user and a password");
    else if (sasl != NULL && !text_equal(sasl, "PLAIN") && !text_equal(sasl, "SCRAM-SHA-256") &&
             !text_equal(sasl, "SCRAM-SHA-512"))
        setting_fail(section_get(section, "sasl"),
                     "give \"PLAIN\", \"SCRAM-SHA-256\" or \"SCRAM-SHA-512\"");
    broker->sasl = sasl;
}

static void read_security(const struct section *section, struct broker_settings *broker)
{
    section_credentials(section, &broker->user, &broker->password);
    broker->ca_file = section_path(section, "ca_file");
    broker->certificate_file = section_path(section, "certificate_file");
    broker->key_file = section_path(section, "key_file");
    if ((broker->certificate_file == NULL) != (broker->key_file == NULL))
        section_fail(section, "give both certificate_file and key_file, or neither");
    if (broker->kind == BROKER_KAFKA) {
        read_kafka_security(section, broker);
    } else {
        config_refuse_key(section, broker->kind, "tls");
        config_refuse_key(section, broker->kind, "sasl");
    }

    /* Whoever names a certificate believes that the connection is encrypted. */
    bool is_plain = broker->kind == BROKER_KAFKA
                        ? !broker->has_tls
                        : broker->address != NULL && strncmp(broker->address, "amqp:", 5) == 0;
    if (is_plain && (broker->ca_file != NULL || broker->key_file != NULL))
        section_fail(section, "certificates are for TLS; %s",
                     broker->kind == BROKER_KAFKA ? "remove tls = false"
                                                  : "start the url with amqps://");
}

struct broker_settings config_read_broker(const struct section *section, enum broker_kind kind,
                                          const char *target_key)
{
    struct broker_settings broker = {
        .kind = kind,
        .target = section_text(section, target_key, NULL),
        .timeout_ms =
            section_number(section, "timeout_ms", SECOND_MS, 2L * MINUTE_MS, 30L * SECOND_MS),
    };

    read_address(section, &broker);
    read_security(section, &broker);
    if (broker.target == NULL && kind != BROKER_OUTBOX)
        section_fail(section, "add %s", target_key);
    else if (broker.target != NULL && strlen(broker.target) > TARGET_LENGTH_MAX)
        setting_fail(section_get(section, target_key), "a name has at most %d bytes",
                     TARGET_LENGTH_MAX);
    else if (kind == BROKER_KAFKA &&
             broker.target[strspn(broker.target, ALPHANUMERICS "._-")] != '\0')
        setting_fail(section_get(section, target_key),
                     "a topic's name is Latin letters, digits and . _ -");
    return broker;
}
