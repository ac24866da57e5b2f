import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;

/**
 * Reads a topic with Java's own serdes, each record's being named by its "type" header, and sends
 * each key again to a topic of the same width, to learn where Java's producer puts it.
 *
 * <p>Arguments: brokers, topic, second topic. Prints for each record its type, timestamp, key,
 * value, partition and Java's partition, with tabs between.
 */
public final class ReadTyped {
  private static final Map<String, Serde<?>> SERDES =
      Map.of(
          "bytes", Serdes.ByteArray(),
          "string", Serdes.String(),
          "int32", Serdes.Integer(),
          "int64", Serdes.Long(),
          "float64", Serdes.Double(),
          "uuid", Serdes.UUID());

  private ReadTyped() {}

  public static void main(String[] args) throws ExecutionException, InterruptedException {
    Map<String, Object> settings = Map.of("bootstrap.servers", args[0]);
    List<ConsumerRecord<byte[], byte[]>> records = readAll(settings, args[1]);
    List<Future<RecordMetadata>> placed = new ArrayList<>();
    try (KafkaProducer<byte[], byte[]> producer =
        new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
      for (ConsumerRecord<byte[], byte[]> r : records) {
        placed.add(producer.send(new ProducerRecord<>(args[2], r.key(), null)));
      }
    }
    for (int i = 0; i < records.size(); i++) {
      ConsumerRecord<byte[], byte[]> r = records.get(i);
      Header header = r.headers().lastHeader("type");
      String type = new String(header.value(), StandardCharsets.UTF_8);
      Serde<?> serde = SERDES.get(type);
      System.out.printf(
          "%s\t%s\t%s\t%s\t%s\t%s\n",
          type,
          r.timestamp(),
          describe(serde, r.key()),
          describe(serde, r.value()),
          r.partition(),
          placed.get(i).get().partition());
    }
  }

  private static List<ConsumerRecord<byte[], byte[]>> readAll(
      Map<String, Object> settings, String topic) {
    try (KafkaConsumer<byte[], byte[]> consumer =
        new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      List<TopicPartition> partitions =
          consumer.partitionsFor(topic).stream()
              .map(p -> new TopicPartition(topic, p.partition()))
              .toList();
      consumer.assign(partitions);
      consumer.seekToBeginning(partitions);
      long total = consumer.endOffsets(partitions).values().stream().mapToLong(n -> n).sum();
      List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
      while (records.size() < total) {
        consumer.poll(Duration.ofSeconds(1)).forEach(records::add);
      }
      return records;
    }
  }

  /** Returns the value in data as ASCII text, if Java would write the same bytes for it. */
  private static <T> String describe(Serde<T> serde, byte[] data) {
    T value = serde.deserializer().deserialize("", data);
    if (!Arrays.equals(serde.serializer().serialize("", value), data)) {
      return "bytes that Java would not write: " + HexFormat.of().formatHex(data);
    } else if (value instanceof byte[] bytes) {
      return "0x" + HexFormat.of().formatHex(bytes);
    } else if (value instanceof String text) {
      return Arrays.toString(text.codePoints().toArray()).replace(",", "");
    } else if (value instanceof Double number) {
      return number.isNaN() ? "NaN" : Long.toString(Double.doubleToLongBits(number));
    }
    return String.valueOf(value);
  }
}
