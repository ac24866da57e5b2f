import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Kafka's Java producer and consumer, for the broker named by the argument. On the wire a
 * record is its key, its value, a count of headers, and each header's name and value.
 */
public final class Peer {
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    private final String brokers;
    private final KafkaConsumer<byte[], byte[]> consumer;

    private Peer(String brokers) {
        this.brokers = brokers;
        Map<String, Object> config =
                Map.of("bootstrap.servers", brokers, "fetch.max.wait.ms", 10, "enable.metrics.push", false);
        consumer = new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    }

    public static void main(String[] args) throws IOException {
        Wire.serve(new Peer(args[0])::handle);
    }

    private void handle(Wire.Request request, List<byte[]> reply) throws Exception {
        String command = request.text();
        String topic = request.text();
        switch (command) {
            case "produce" -> produce(topic, request);
            case "consume" -> consume(new TopicPartition(topic, 0), request.number(), reply);
            default -> throw new IllegalArgumentException("unknown command " + command);
        }
    }

    /** Takes a codec, a level, and for each batch a count and its records. */
    private void produce(String topic, Wire.Request request) throws ExecutionException, InterruptedException {
        String codec = request.text();
        String level = request.text();
        Map<String, Object> config = new HashMap<>(Map.of(
                "bootstrap.servers", brokers,
                "compression.type", codec,
                "batch.size", 4 << 20,
                "max.request.size", 4 << 20,
                "linger.ms", 60_000,
                "enable.idempotence", false,
                "enable.metrics.push", false));
        if (!level.isEmpty()) {
            config.put("compression." + codec + ".level", level);
        }
        try (KafkaProducer<byte[], byte[]> producer =
                new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer())) {
            while (request.hasMore()) {
                List<Future<RecordMetadata>> sends = new ArrayList<>();
                for (int records = request.number(); records > 0; records--) {
                    sends.add(producer.send(readRecord(topic, request)));
                }
                producer.flush();
                for (Future<RecordMetadata> send : sends) {
                    send.get();
                }
            }
        }
    }

    private static ProducerRecord<byte[], byte[]> readRecord(String topic, Wire.Request request) {
        ProducerRecord<byte[], byte[]> record = new ProducerRecord<>(topic, 0, request.bytes(), request.bytes());
        for (int headers = request.number(); headers > 0; headers--) {
            record.headers().add(request.text(), request.bytes());
        }
        return record;
    }

    private void consume(TopicPartition partition, int end, List<byte[]> reply) throws TimeoutException {
        consumer.assign(List.of(partition));
        consumer.seek(partition, 0);
        long start = System.nanoTime();
        while (consumer.position(partition) < end) {
            if (System.nanoTime() - start > PATIENCE.toNanos()) {
                throw new TimeoutException("stuck at offset " + consumer.position(partition));
            }
            for (ConsumerRecord<byte[], byte[]> record : consumer.poll(Duration.ofSeconds(1))) {
                Header[] headers = record.headers().toArray();
                reply.add(record.key());
                reply.add(record.value());
                reply.add(Wire.text(headers.length));
                for (Header header : headers) {
                    reply.add(Wire.text(header.key()));
                    reply.add(header.value());
                }
            }
        }
    }
}
