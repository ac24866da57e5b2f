import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.security.JaasContext;
import org.apache.kafka.storage.internals.log.LogConfig;
import org.apache.kafka.streams.StreamsConfig;

/** Tells how Java reads settings. It takes its inputs as a JSON array, and answers in JSON. */
public final class Reference {
    private Reference() {}

    public static void main(String[] args) throws IOException {
        ObjectMapper json = new ObjectMapper();
        List<String> inputs = List.of(json.readValue(System.in, String[].class));
        json.writeValue(System.out, switch (args[0]) {
            case "properties" -> inputs.stream().map(Reference::properties).toList();
            case "jaas" -> inputs.stream().map(Reference::jaas).toList();
            case "keys" -> keys(inputs);
            case "topic" -> LogConfig.configNames();
            default -> throw new IllegalArgumentException("unknown command " + args[0]);
        });
    }

    /** Returns null for a file that Java refuses. */
    private static Properties properties(String file) {
        Properties properties = new Properties();
        try {
            properties.load(new StringReader(file));
        } catch (IOException | IllegalArgumentException e) {
            return null;
        }
        return properties;
    }

    /** Returns a login module's options, or null if Kafka refuses the value. */
    private static Map<String, ?> jaas(String value) {
        try {
            return JaasContext.loadClientContext(Map.of("sasl.jaas.config", new Password(value)))
                .configurationEntries().get(0).getOptions();
        } catch (RuntimeException e) {
            return null;
        }
    }

    record Key(String type, List<String> accepted) {}

    /** Returns each key with those of the candidates that some client accepts for it. */
    private static Map<String, Key> keys(List<String> candidates) {
        Map<String, Key> keys = new TreeMap<>();
        for (ConfigDef client : List.of(
                ProducerConfig.configDef(), ConsumerConfig.configDef(), AdminClientConfig.configDef(), StreamsConfig.configDef())) {
            for (ConfigDef.ConfigKey key : client.configKeys().values()) {
                List<String> accepted = keys.computeIfAbsent(key.name, n -> new Key(key.type.name(), new ArrayList<>())).accepted;
                List<String> values = new ArrayList<>(candidates);
                if (key.validator != null) { // its text names the choices and the limits
                    values.addAll(List.of(key.validator.toString().split("[\\[\\], ]+")));
                }
                for (String value : values) {
                    if (!value.isEmpty() && !accepted.contains(value) && accepts(key, value)) {
                        accepted.add(value);
                    }
                }
            }
        }
        return keys;
    }

    private static boolean accepts(ConfigDef.ConfigKey key, String value) {
        boolean freeText = switch (key.type) {
            case STRING -> key.validator == null;
            case CLASS, LIST, PASSWORD -> true;
            default -> false;
        };
        if (freeText) {
            return false; // the definition says nothing of what works
        }
        try {
            Object parsed = ConfigDef.parseType(key.name, value, key.type);
            if (key.validator != null) {
                key.validator.ensureValid(key.name, parsed);
            }
            return true;
        } catch (ConfigException e) {
            return false;
        }
    }
}
