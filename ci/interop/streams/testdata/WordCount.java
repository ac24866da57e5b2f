import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.StringTokenizer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;

/** examples/wordcount in Kafka Streams, with the same arguments. */
public final class WordCount {
    // Streams does not count a null value, so each word carries an empty one.
    private static final byte[] EMPTY = new byte[0];

    private WordCount() {}

    /** Takes --config FILE --input TOPIC --output TOPIC, in that order. */
    public static void main(String[] args) throws IOException {
        Properties config = new Properties();
        try (Reader file = Files.newBufferedReader(Path.of(args[1]))) {
            config.load(file);
        }
        StreamsBuilder builder = new StreamsBuilder();
        builder.stream(args[3], Consumed.with(Serdes.ByteArray(), Serdes.String()))
                .flatMap((key, line) -> words(line))
                .groupByKey(Grouped.with("words", Serdes.String(), Serdes.ByteArray()))
                .count(Materialized.as("counts"))
                .toStream()
                .mapValues(count -> Long.toString(count))
                .to(args[5], Produced.with(Serdes.String(), Serdes.String()));
        KafkaStreams streams = new KafkaStreams(builder.build(), config);
        Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
        streams.start();
    }

    private static List<KeyValue<String, byte[]>> words(String line) {
        List<KeyValue<String, byte[]>> words = new ArrayList<>();
        StringTokenizer tokens = new StringTokenizer(line == null ? "" : line);
        while (tokens.hasMoreTokens()) {
            words.add(KeyValue.pair(tokens.nextToken(), EMPTY));
        }
        return words;
    }
}
