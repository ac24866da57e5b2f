package config

import (
	"errors"
	"fmt"
	"math"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// A parser gives a value its type. Its error says what would be valid.
type parser func(value string) (any, error)

func text(value string) (any, error) { return value, nil }

func textUpTo(n int) parser {
	return func(value string) (any, error) {
		if len(value) > n {
			return nil, fmt.Errorf("use at most %d bytes", n)
		}
		return value, nil
	}
}

// oneOf ignores case, and gives the choice as it is spelled here.
func oneOf(choices ...string) parser {
	return func(value string) (any, error) {
		for _, choice := range choices {
			if strings.EqualFold(value, choice) {
				return choice, nil
			}
		}
		return nil, fmt.Errorf("choose one of %s", strings.Join(choices, ", "))
	}
}

func boolean(value string) (any, error) {
	v, err := oneOf("true", "false")(value)
	return v == "true", err
}

func integer(lowest, highest int) parser {
	return func(value string) (any, error) {
		n, err := strconv.Atoi(value)
		if err != nil || n < lowest || n > highest {
			return nil, fmt.Errorf("use a whole number from %d to %d", lowest, highest)
		}
		return n, nil
	}
}

// millis gives a time.Duration. If highest is the longest there is, it also
// stands for longer times, as Java's files use Long.MAX_VALUE for "never".
func millis(lowest, highest time.Duration) parser {
	return func(value string) (any, error) {
		n, err := strconv.ParseInt(value, 10, 64)
		if highest == math.MaxInt64 {
			n = min(n, highest.Milliseconds())
		}
		if err != nil || n < lowest.Milliseconds() || n > highest.Milliseconds() {
			return nil, fmt.Errorf("use a whole number of milliseconds from %d to %d", lowest.Milliseconds(), highest.Milliseconds())
		}
		return time.Duration(n) * time.Millisecond, nil
	}
}

func splitList(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

var (
	hostName = regexp.MustCompile(`^[\pL\pN._%:-]+$`)
	// listenerName is the "SSL://" that Kafka's clients allow, and ignore, before an address.
	listenerName = regexp.MustCompile(`^[\w-]+://`)
)

func hostPort(value string) (any, error) {
	host, port, err := net.SplitHostPort(value)
	if n, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || n == 0 || !hostName.MatchString(host) {
		return nil, errors.New("use host:port")
	}
	return value, nil
}

func brokerList(value string) (any, error) {
	invalid := errors.New("use host:port, with commas between several")
	brokers := splitList(value)
	for i, broker := range brokers {
		broker = listenerName.ReplaceAllString(broker, "")
		if !strings.Contains(broker, ":") || strings.HasSuffix(broker, "]") {
			broker += ":9092"
		}
		if _, err := hostPort(broker); err != nil {
			return nil, invalid
		}
		brokers[i] = broker
	}
	if len(brokers) == 0 {
		return nil, invalid
	}
	return brokers, nil
}

var legalTopic = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

func topicName(value string) (any, error) {
	if !legalTopic.MatchString(value) || value == "." || value == ".." {
		return nil, errors.New("use up to 249 ASCII letters, digits, '.', '_' and '-'")
	}
	return value, nil
}

// offsetReset also takes librdkafka's words.
func offsetReset(value string) (any, error) {
	switch strings.ToLower(value) {
	case "smallest", "beginning":
		value = "earliest"
	case "largest", "end":
		value = "latest"
	case "error":
		value = "none"
	}
	return oneOf("earliest", "latest", "none")(value)
}

func replicationFactor(value string) (any, error) {
	if value == "-1" {
		return -1, nil
	}
	n, err := integer(1, math.MaxInt16)(value)
	if err != nil {
		return nil, fmt.Errorf("%w, or -1 for the broker's default", err)
	}
	return n, nil
}
