package interop

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/kpress-go/kpress/ci/interop/harness"
	"github.com/kpress-go/kpress/codec"
)

// maxBatchBytes lifts each client's limits above the largest batch of the tests.
const maxBatchBytes = 4 << 20

// A client writes to and reads from partition 0 of topics on the shared broker.
type client struct {
	name string
	// write sends each list of records as one batch.
	write func(t *testing.T, topic string, typ codec.Type, l level, batches [][]record)
	// read returns the records from the start, giving up waiting once it has count.
	read func(t *testing.T, topic string, count int) []record
	// levels holds the lowest and the highest level, in the client's own numbers.
	levels map[codec.Type][]level
}

// peers returns the clients that kpress must get along with.
func peers(t *testing.T) []client {
	t.Helper()
	return []client{javaClient(t), librdkafka, saramaClient, stockKafkaGo, stockFranz}
}

// kafkaLevels returns the ends of typ's range of levels, if it has any.
func kafkaLevels(typ codec.Type) []level {
	if lowest, highest, ok := typ.Levels(); ok {
		return []level{level(lowest), level(highest)}
	}
	return nil
}

func patiently(t *testing.T) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	t.Cleanup(cancel)
	return ctx
}

func brokerList(t *testing.T) string {
	t.Helper()
	return strings.Join(harness.Brokers(t), ",")
}

func javaClient(t *testing.T) client {
	t.Helper()
	java := javaPeer{startJVM(t, "Peer", brokerList(t))}
	levels := make(map[codec.Type][]level)
	for _, typ := range types {
		levels[typ] = kafkaLevels(typ)
	}
	return client{name: "java", write: java.write, read: java.read, levels: levels}
}

type javaPeer struct{ *jvm }

func (j javaPeer) write(t *testing.T, topic string, typ codec.Type, l level, batches [][]record) {
	t.Helper()
	var request message
	request.addText("produce", topic, typ.String(), l.setting())
	for _, batch := range batches {
		request.addText(strconv.Itoa(len(batch)))
		for _, r := range batch {
			request.add(r.key, r.value)
			request.addText(strconv.Itoa(len(r.headers)))
			for _, h := range r.headers {
				request.addText(h.name, h.value)
			}
		}
	}
	j.mustCall(t, request)
}

func (j javaPeer) read(t *testing.T, topic string, count int) []record {
	t.Helper()
	var request message
	request.addText("consume", topic, strconv.Itoa(count))
	var records []record
	for reply := j.mustCall(t, request); len(reply) > 0; {
		r := record{key: reply.take(), value: reply.take()}
		headers, err := strconv.Atoi(string(reply.take()))
		if err != nil {
			t.Fatal(err)
		}
		for range headers {
			r.headers = append(r.headers, header{string(reply.take()), string(reply.take())})
		}
		records = append(records, r)
	}
	return records
}

var librdkafka = client{
	name: "librdkafka", write: kcatWrite, read: kcatRead,
	levels: map[codec.Type][]level{codec.Gzip: {1, 9}, codec.LZ4: {0, 12}, codec.Zstd: {1, 12}},
}

func kcat(t *testing.T, topic string, stdin io.Reader, args ...string) []byte {
	t.Helper()
	// Without -F, kcat would read the user's own settings.
	common := []string{"-F", "/dev/null", "-q", "-b", brokerList(t), "-t", topic, "-p", "0"}
	cmd := harness.Command(t, "kcat", append(common, args...)...)
	cmd.Stdin = stdin
	return harness.Output(t, cmd)
}

func kcatWrite(t *testing.T, topic string, typ codec.Type, l level, batches [][]record) {
	t.Helper()
	const afterKey, afterRecord = "<end of key>", "<end of record>"
	for _, batch := range batches {
		args := []string{
			"-P", "-Z", "-K", afterKey, "-D", afterRecord, "-X", "compression.codec=" + typ.String(), "-X", "linger.ms=60000",
			"-X", fmt.Sprint("batch.num.messages=", len(batch)),
			"-X", fmt.Sprint("batch.size=", maxBatchBytes), "-X", fmt.Sprint("message.max.bytes=", maxBatchBytes),
		}
		if l != unset {
			args = append(args, "-X", "topic.compression.level="+l.setting())
		}
		for _, h := range batch[0].headers {
			args = append(args, "-H", h.name+"="+h.value)
		}
		var input bytes.Buffer
		for _, r := range batch {
			fmt.Fprintf(&input, "%s%s%s%s", r.key, afterKey, r.value, afterRecord)
		}
		kcat(t, topic, &input, args...)
	}
}

// kcatRead reads to the end of the partition, so a batch that librdkafka cuts
// short shows as missing records.
func kcatRead(t *testing.T, topic string, _ int) []record {
	t.Helper()
	out := bufio.NewReader(bytes.NewReader(kcat(t, topic, nil,
		"-C", "-e", "-o", "0", "-X", "fetch.wait.max.ms=10", "-X", "check.crcs=true", "-f", `%K %S\n%k%s%h\n`)))
	var records []record
	for {
		var keySize, valueSize int
		if _, err := out.Peek(1); err != nil {
			return records
		}
		if _, err := fmt.Fscanln(out, &keySize, &valueSize); err != nil {
			t.Fatalf("kcat's record %d: %v", len(records), err)
		}
		keySize, valueSize = max(keySize, 0), max(valueSize, 0) // -1 stands for null
		both := make([]byte, keySize+valueSize)
		if _, err := io.ReadFull(out, both); err != nil {
			t.Fatalf("kcat's record %d: %v", len(records), err)
		}
		r := record{key: both[:keySize], value: both[keySize:]}
		headers, _ := out.ReadString('\n') // a short line fails the comparison
		for h := range strings.FieldsFuncSeq(headers, func(c rune) bool { return c == ',' || c == '\n' }) {
			name, value, _ := strings.Cut(h, "=")
			r.headers = append(r.headers, header{name, value})
		}
		records = append(records, r)
	}
}
