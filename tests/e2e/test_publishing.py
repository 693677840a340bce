"""Events on their way to a real RabbitMQ, and to librdkafka's mock of Kafka."""

import json
from contextlib import closing

import pytest
from confluent_kafka import KafkaError

from brokers import Cable
from harness import config, wait_until
from receiver import (QUICK, assert_in_version_order, decide, ids_in, orders, read_feed, reviews,
                      send, settle, wait_for_subscription)

pytestmark = pytest.mark.own_store


def serve(lab, **section):
    return lab.server(config(lab.emulator(slots=4, delay_ms=0)) | {
        'subscription "erp"': {"types": ["kvit.receipt.*"], **QUICK, **section}})


def assert_all_arrived(server, bodies):
    events = [json.loads(body) for body in bodies]
    assert {event["id"] for event in events} == {event["id"] for event in read_feed(server.shop)[0]}
    assert_in_version_order(events)


def test_rabbitmq_gets_persistent_messages_routed_by_type(lab, rabbitmq):
    exchange = rabbitmq.name()
    every, results = rabbitmq.queue(exchange), rabbitmq.queue(exchange, "kvit.receipt.done")
    server = serve(lab, type="amqp", url=rabbitmq.tls_url, exchange=exchange, **rabbitmq.tls)
    send(server, *orders(20))
    assert settle(server)["delivered"] == 60

    messages = rabbitmq.take(every)
    assert_all_arrived(server, [message.body for message in messages])
    for body, key, properties in messages:
        event = json.loads(body)
        assert (key, properties.message_id, properties.delivery_mode, properties.content_type) == (
            event["type"], event["id"], 2, "application/cloudevents+json")
    assert ids_in(json.loads(each.body) for each in rabbitmq.take(results)) == sorted(orders(20))


def test_what_no_queue_takes_is_not_delivered(lab, rabbitmq):
    exchange = rabbitmq.name()
    server = serve(lab, type="amqp", url=rabbitmq.url, exchange=exchange, attempts_max=2,
                   types=["kvit.receipt.done"])
    send(server, "order-1")
    [review] = wait_until(lambda: reviews(server, "undelivered"))

    queue = rabbitmq.queue(exchange)
    decide(server, review, "redeliver")
    wait_for_subscription(server, delivered=1)
    assert ids_in(json.loads(each.body) for each in rabbitmq.take(queue)) == ["order-1"]


def test_a_kill_on_the_way_to_the_broker_or_before_its_confirm_loses_nothing(lab, rabbitmq):
    exchange = rabbitmq.name()
    queue = rabbitmq.queue(exchange)
    with closing(Cable(rabbitmq.port)) as cable:
        server = serve(lab, type="amqp", url=rabbitmq.url_at(cable.port), exchange=exchange)
        for number, loss in enumerate(("loses_requests", "loses_replies")):
            send(server, f"sound-{number}")
            held = settle(server)["delivered"]
            setattr(cable, loss, True)
            send(server, *orders(10, 10 * number))
            if loss == "loses_replies":
                wait_until(lambda: rabbitmq.inspect(queue).message_count >= held + 10)
            server.kill()
            setattr(cable, loss, False)
            server.start()
        settle(server)

    messages = rabbitmq.take(queue)
    assert_all_arrived(server, [message.body for message in messages])
    assert len(messages) >= 66 + 10  # those that were never confirmed came twice


def test_kafka_gets_each_subject_in_order_through_faults_and_a_kill(lab, kafka):
    topic = kafka.topic(partitions=3)
    server = serve(lab, type="kafka", brokers=kafka.brokers, topic=topic)
    kafka.fail(kafka.PRODUCE, KafkaError._TRANSPORT, KafkaError.NOT_LEADER_FOR_PARTITION)
    send(server, *orders(30))
    settle(server)

    kafka.stop()
    try:
        send(server, *orders(30, 30))
        server.kill()
    finally:
        kafka.start()
    server.start()
    settle(server)

    records = kafka.read(topic)
    assert_all_arrived(server, [record.value() for record in records])
    assert len({(record.key(), record.partition()) for record in records}) == 60
    for record in records:
        assert record.key().decode() == json.loads(record.value())["subject"]
        assert record.headers() == [("content-type", b"application/cloudevents+json")]
