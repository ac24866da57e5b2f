import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.utils.internals.BufferSupplier;
import org.apache.kafka.common.utils.internals.ByteBufferOutputStream;

/** Drives Kafka's own Compression classes, which the broker and the Java client share. */
public final class Judge {
    /** A producer writes a record at a time, and some codecs frame one large write differently. */
    private static final int WRITE_SIZE = 256;

    private static final BufferSupplier BUFFERS = BufferSupplier.create();

    private Judge() {}

    public static void main(String[] args) throws IOException {
        Wire.serve(Judge::handle);
    }

    private static void handle(Wire.Request request, List<byte[]> reply) throws IOException {
        String command = request.text();
        String codec = request.text();
        byte magic = (byte) request.number();
        switch (command) {
            case "compress" -> {
                Compression compression = compression(codec, request.text());
                while (request.hasMore()) {
                    reply.add(compress(compression, magic, request.bytes()));
                }
            }
            case "decompress" -> reply.add(decompress(compression(codec, ""), magic, request.bytes()));
            default -> throw new IllegalArgumentException("unknown command " + command);
        }
    }

    private static Compression compression(String codec, String level) {
        if (level.isEmpty()) {
            return Compression.of(codec).build();
        }
        int n = Integer.parseInt(level);
        return switch (codec) {
            case "gzip" -> Compression.gzip().level(n).build();
            case "lz4" -> Compression.lz4().level(n).build();
            case "zstd" -> Compression.zstd().level(n).build();
            default -> throw new IllegalArgumentException(codec + " has no levels");
        };
    }

    private static byte[] compress(Compression compression, byte magic, byte[] batch) throws IOException {
        ByteBufferOutputStream frame = new ByteBufferOutputStream(batch.length + 1024);
        try (OutputStream out = compression.wrapForOutput(frame, magic)) {
            for (int at = 0; at < batch.length; at += WRITE_SIZE) {
                out.write(batch, at, Math.min(WRITE_SIZE, batch.length - at));
            }
        }
        return Arrays.copyOf(frame.buffer().array(), frame.position());
    }

    private static byte[] decompress(Compression compression, byte magic, byte[] frame) throws IOException {
        try (InputStream in = compression.wrapForInput(ByteBuffer.wrap(frame), magic, BUFFERS)) {
            return in.readAllBytes();
        }
    }
}
