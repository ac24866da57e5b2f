package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// BrokerConfig sets a private broker apart from the shared one.
type BrokerConfig struct {
	// Settings are broker properties, each "key=value".
	Settings []string
	// FormatArgs are added to kafka-storage format.
	FormatArgs []string
	// Users maps names to passwords, both of letters, digits and '-'. With any,
	// the broker also listens on SecureAddr for SASL over TLS, with PLAIN,
	// SCRAM-SHA-256 and SCRAM-SHA-512.
	Users map[string]string
}

// A Broker is a Kafka node that belongs to one test. Call its methods from the
// test's own goroutine.
type Broker struct {
	Addr       string // plain text, no authentication
	SecureAddr string // SASL over TLS, if the broker has users
	CAFile     string // the PEM certificate to trust on SecureAddr

	tb     testing.TB
	dir    string
	env    []string
	cmd    *exec.Cmd
	exited chan struct{}

	controller *Broker // nil if the node is its own
	fencings   int     // how many the controller had logged at the last kill
}

// StartBroker formats and starts a broker on free loopback ports.
func StartBroker(tb testing.TB, cfg BrokerConfig) *Broker {
	tb.Helper()
	b := formatBroker(tb, cfg, freePorts(tb, 3))
	b.launch()
	b.awaitReady()
	return b
}

// StartBrokerAndController starts a broker whose controller is another process,
// so that it can be killed with transactions open.
//
// A Kafka 4.4 broker that comes back before its controller has fenced it goes on
// ending transactions, though it cannot reach itself to write their markers. Once
// it is fenced, it takes the leaderless partitions for deleted and drops the
// markers. Those transactions then hang for every client.
func StartBrokerAndController(tb testing.TB) *Broker {
	tb.Helper()
	ports := freePorts(tb, 2)
	voters := "controller.quorum.voters=2@127.0.0.1:" + ports[1]
	controller := formatBroker(tb, BrokerConfig{Settings: []string{
		voters, "process.roles=controller", "node.id=2", "listeners=CONTROLLER://127.0.0.1:" + ports[1],
	}}, ports)
	controller.env = []string{"JDK_JAVA_OPTIONS=-Dorg.slf4j.simpleLogger.log.org.apache.kafka.controller.ReplicationControlManager=info"}
	controller.launch()
	b := formatBroker(tb, BrokerConfig{Settings: []string{
		voters, "process.roles=broker", "listeners=PLAINTEXT://127.0.0.1:" + ports[0],
	}}, ports)
	b.controller = controller
	b.launch()
	controller.awaitReady()
	b.awaitReady()
	return b
}

// StartCluster starts three nodes, each a broker and a controller. Topics have
// three replicas, and a write needs two.
func StartCluster(tb testing.TB, settings ...string) []*Broker {
	tb.Helper()
	const nodes = 3
	ports := freePorts(tb, 2*nodes)
	var voters []string
	for i := range nodes {
		voters = append(voters, fmt.Sprintf("%d@127.0.0.1:%s", i+1, ports[2*i+1]))
	}
	settings = append([]string{
		"controller.quorum.voters=" + strings.Join(voters, ","),
		"default.replication.factor=3", "min.insync.replicas=2",
		"offsets.topic.replication.factor=3", "offsets.topic.num.partitions=3",
		"transaction.state.log.replication.factor=3", "transaction.state.log.min.isr=2", "transaction.state.log.num.partitions=3",
	}, settings...)
	cluster := make([]*Broker, nodes)
	for i := range cluster {
		cluster[i] = formatBroker(tb, BrokerConfig{Settings: append([]string{fmt.Sprint("node.id=", i+1)}, settings...)}, ports[2*i:])
	}
	// No node is ready until a majority runs.
	for _, b := range cluster {
		b.launch()
	}
	for _, b := range cluster {
		b.awaitReady()
	}
	return cluster
}

// formatBroker takes the ports for clients, for the controller and, with users, for SASL.
func formatBroker(tb testing.TB, cfg BrokerConfig, ports []string) *Broker {
	tb.Helper()
	b := &Broker{Addr: "127.0.0.1:" + ports[0], tb: tb, dir: tb.TempDir()}
	var settings, args []string
	if len(cfg.Users) > 0 {
		b.SecureAddr = "127.0.0.1:" + ports[2]
		settings, args = b.secure(cfg.Users)
		settings = append(settings, fmt.Sprintf("listeners=PLAINTEXT://%s,CONTROLLER://127.0.0.1:%s,SASL_SSL://%s",
			b.Addr, ports[1], b.SecureAddr))
	}
	format := b.script("format")
	format.Args = append(append(format.Args, args...), cfg.FormatArgs...)
	format.Env = append(format.Env,
		"KPRESS_KAFKA_PORT="+ports[0],
		"KPRESS_KAFKA_CONTROLLER_PORT="+ports[1],
		"KPRESS_KAFKA_SETTINGS="+strings.Join(append(settings, cfg.Settings...), "\n"))
	Output(tb, format)
	tb.Cleanup(func() {
		b.Kill()
		if log := b.log(); tb.Failed() {
			tb.Logf("the broker's log ends:\n%s", log[max(0, len(log)-4096):])
		}
	})
	return b
}

// Brokers returns Addr as a list, like the package's [Brokers].
func (b *Broker) Brokers() []string { return []string{b.Addr} }

// Kill ends the broker with SIGKILL, if it is running, and waits until it is gone.
func (b *Broker) Kill() {
	if b.cmd == nil {
		return
	}
	if b.controller != nil {
		b.fencings = b.controller.countFencings()
	}
	_ = b.cmd.Process.Kill() // fails only if the broker has exited
	<-b.exited
	b.cmd = nil
}

// Restart kills the broker, starts it on the same ports and storage, and waits
// until it serves requests.
func (b *Broker) Restart() {
	b.tb.Helper()
	b.Kill()
	if b.controller != nil {
		Eventually(b.tb, "the controller", func(context.Context) error {
			if b.controller.countFencings() == b.fencings {
				return errors.New("it has not fenced the broker")
			}
			return nil
		})
	}
	b.launch()
	b.awaitReady()
}

func (b *Broker) countFencings() int { return bytes.Count(b.log(), []byte("Fencing broker")) }

func (b *Broker) launch() {
	b.tb.Helper()
	log, err := os.Create(filepath.Join(b.dir, "log"))
	if err != nil {
		b.tb.Fatal(err)
	}
	defer log.Close() //nolint:errcheck // the broker writes through its own descriptor
	cmd, exited := b.script("run"), make(chan struct{})
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Cancel = nil // the test's later cleanups may still need the broker
	if err := cmd.Start(); err != nil {
		b.tb.Fatal(err)
	}
	b.cmd, b.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // an early exit is reported by awaitReady
		close(exited)
	}()
}

func (b *Broker) awaitReady() {
	b.tb.Helper()
	Eventually(b.tb, "the broker", func(context.Context) error {
		select {
		case <-b.exited:
			b.tb.Fatalf("the broker did not start: %v", b.cmd.ProcessState)
		default:
		}
		if !bytes.Contains(b.log(), []byte("Kafka Server started")) {
			return errors.New("still starting")
		}
		return nil
	})
}

func (b *Broker) script(command string) *exec.Cmd {
	cmd := kafkaScript(b.tb, command)
	cmd.Env = slices.Concat(os.Environ(), b.env, []string{"KPRESS_KAFKA_DIR=" + b.dir})
	return cmd
}

func (b *Broker) log() []byte {
	log, _ := os.ReadFile(filepath.Join(b.dir, "log")) // no file is an empty log
	return log
}

// FreeAddr returns a loopback address that nothing listens on.
func FreeAddr(tb testing.TB) string {
	tb.Helper()
	return "127.0.0.1:" + freePorts(tb, 1)[0]
}

// freePorts stays below the range that the kernel gives to outgoing
// connections, which could take the port of a server that is restarting.
func freePorts(tb testing.TB, n int) []string {
	tb.Helper()
	var ports []string
	for range 1000 {
		port := strconv.Itoa(20000 + rand.IntN(12000))
		l, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:"+port)
		if err != nil {
			continue
		}
		defer l.Close() //nolint:errcheck // it only held the port
		if ports = append(ports, port); len(ports) == n {
			return ports
		}
	}
	tb.Fatal("found no free port on loopback")
	return nil
}
