import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;

/**
 * Serves the Go tests over standard input and output, so that one JVM does for many cases.
 * A message is a count and that many byte strings, each after its length (-1 for null).
 * A reply starts with the text of an exception, or with an empty string.
 */
final class Wire {
    /** Answers one request. */
    interface Handler {
        void handle(Request request, List<byte[]> reply) throws Exception;
    }

    /** The strings of a request, taken in order. */
    static final class Request {
        private final Deque<Optional<byte[]>> fields = new ArrayDeque<>();

        boolean hasMore() {
            return !fields.isEmpty();
        }

        byte[] bytes() {
            return fields.remove().orElse(null);
        }

        String text() {
            return new String(bytes(), StandardCharsets.UTF_8);
        }

        int number() {
            return Integer.parseInt(text());
        }
    }

    private Wire() {}

    static byte[] text(Object value) {
        return value.toString().getBytes(StandardCharsets.UTF_8);
    }

    static void serve(Handler handler) throws IOException {
        DataInputStream in = new DataInputStream(new BufferedInputStream(System.in));
        DataOutputStream out = new DataOutputStream(new BufferedOutputStream(new FileOutputStream(FileDescriptor.out)));
        while (true) {
            Request request;
            try {
                request = read(in);
            } catch (EOFException e) {
                return;
            }
            List<byte[]> reply = new ArrayList<>(List.of(text("")));
            try {
                handler.handle(request, reply);
            } catch (Exception | OutOfMemoryError | org.xerial.snappy.SnappyError e) {
                reply = List.of(text(e.getCause() == null ? e : e + ": " + e.getCause()));
            }
            write(out, reply);
        }
    }

    private static Request read(DataInputStream in) throws IOException {
        Request request = new Request();
        for (int count = in.readInt(); count > 0; count--) {
            int length = in.readInt();
            request.fields.add(length < 0 ? Optional.empty() : Optional.of(in.readNBytes(length)));
        }
        return request;
    }

    private static void write(DataOutputStream out, List<byte[]> reply) throws IOException {
        out.writeInt(reply.size());
        for (byte[] field : reply) {
            out.writeInt(field == null ? -1 : field.length);
            if (field != null) {
                out.write(field);
            }
        }
        out.flush();
    }
}
