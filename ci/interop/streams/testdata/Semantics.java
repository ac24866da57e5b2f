import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HexFormat;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.TestInputTopic;
import org.apache.kafka.streams.TopologyTestDriver;
import org.apache.kafka.streams.kstream.EmitStrategy;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.SessionWindows;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.ValueJoiner;
import org.apache.kafka.streams.kstream.WindowedSerdes;
import org.apache.kafka.streams.state.SessionStore;
import org.apache.kafka.streams.state.WindowStore;
import org.apache.kafka.streams.test.TestRecord;

/**
 * Runs cases from standard input through Kafka Streams' test driver. A case is a line
 * "KIND OUTPUT A B GRACE", lines "TOPIC KEY VALUE TIMESTAMP", and a line "end". For each it
 * prints lines "HEX-KEY VALUE TIMESTAMP" and a line "end".
 */
public final class Semantics {
    private static final Serde<String> TEXT = Serdes.String();
    // With the default, a store in memory drops windows before their final results are out.
    private static final Duration RETENTION = Duration.ofDays(1);

    private Semantics() {}

    /** Takes a state directory. */
    public static void main(String[] args) throws IOException {
        Properties config = new Properties();
        config.put("state.dir", args[0]);
        config.put("default.key.serde", Serdes.StringSerde.class);
        config.put("default.value.serde", Serdes.StringSerde.class);
        config.put("dsl.store.suppliers.class", "org.apache.kafka.streams.state.BuiltInDslStoreSuppliers$InMemoryDslStoreSuppliers");
        config.put("statestore.cache.max.bytes", 0);
        // By default, closed windows are looked for only once a second of the wall clock.
        config.put("__emit.interval.ms.kstreams.windowed.aggregation__", 0L);
        config.put("__emit.interval.ms.kstreams.outer.join.spurious.results.fix__", 0L);
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        PrintWriter out = new PrintWriter(System.out, false, StandardCharsets.UTF_8);
        for (String header = in.readLine(); header != null; header = in.readLine()) {
            run(build(header.split(" ")), config, in, out);
        }
        out.flush();
    }

    private static void run(StreamsBuilder builder, Properties config, BufferedReader in, PrintWriter out) throws IOException {
        try (TopologyTestDriver driver = new TopologyTestDriver(builder.build(), config)) {
            for (String line = in.readLine(); !line.equals("end"); line = in.readLine()) {
                String[] fields = line.split(" ");
                TestInputTopic<String, String> topic = driver.createInputTopic(fields[0], TEXT.serializer(), TEXT.serializer());
                topic.pipeInput(fields[1], fields[2], Long.parseLong(fields[3]));
            }
            var results = driver.createOutputTopic("out", Serdes.ByteArray().deserializer(), TEXT.deserializer());
            for (TestRecord<byte[], String> r : results.readRecordsToList()) {
                out.println(HexFormat.of().formatHex(r.key()) + " " + r.value() + " " + r.timestamp());
            }
            out.println("end");
        }
    }

    private static StreamsBuilder build(String[] header) {
        Duration a = Duration.ofMillis(Long.parseLong(header[2]));
        Duration b = Duration.ofMillis(Long.parseLong(header[3]));
        Duration grace = Duration.ofMillis(Long.parseLong(header[4]));
        EmitStrategy emit = header[1].equals("finals") ? EmitStrategy.onWindowClose() : EmitStrategy.onWindowUpdate();
        StreamsBuilder builder = new StreamsBuilder();
        KStream<String, String> left = builder.stream("left");
        switch (header[0]) {
            case "tumbling", "hopping" -> left.groupByKey()
                    .windowedBy(TimeWindows.ofSizeAndGrace(a, grace).advanceBy(b))
                    .emitStrategy(emit)
                    .aggregate(() -> "", (key, value, sofar) -> sofar + value,
                            Materialized.<String, String, WindowStore<Bytes, byte[]>>with(TEXT, TEXT).withRetention(RETENTION))
                    .toStream()
                    .to("out", Produced.with(WindowedSerdes.timeWindowedSerdeFrom(String.class, a.toMillis()), TEXT));
            case "sessions" -> left.groupByKey()
                    .windowedBy(SessionWindows.ofInactivityGapAndGrace(a, grace))
                    .emitStrategy(emit)
                    .aggregate(() -> "", (key, value, sofar) -> sofar + value, (key, earlier, later) -> earlier + later,
                            Materialized.<String, String, SessionStore<Bytes, byte[]>>with(TEXT, TEXT).withRetention(RETENTION))
                    .toStream()
                    .to("out", Produced.with(WindowedSerdes.sessionWindowedSerdeFrom(String.class), TEXT));
            default -> {
                KStream<String, String> right = builder.stream("right");
                JoinWindows window = JoinWindows.ofTimeDifferenceAndGrace(a, grace).after(b);
                ValueJoiner<String, String, String> both = (l, r) -> l + "+" + r;
                KStream<String, String> joined = switch (header[1]) {
                    case "inner" -> left.join(right, both, window);
                    case "left" -> left.leftJoin(right, both, window);
                    default -> left.outerJoin(right, both, window);
                };
                joined.to("out");
            }
        }
        return builder;
    }
}
