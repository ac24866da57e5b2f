package config

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const (
	maxFileSize = 1 << 20
	envPrefix   = "KPRESS_"
)

// An entry is a setting as it was written.
type entry struct {
	key, value string
	origin     string // "file:line", a variable's name, or empty
}

// label names e for a message.
func (e entry) label() string {
	if e.origin == "" {
		return e.key
	}
	return e.key + " (" + e.origin + ")"
}

func mapEntries(settings map[string]string) []entry {
	var entries []entry
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		entries = append(entries, entry{key: key, value: settings[key]})
	}
	return entries
}

// otherVariables are the KPRESS_* variables that are not settings.
var otherVariables = regexp.MustCompile(`^(PROVIDERS|LIBRARY_PATH|BROKERS|CORPUS|REQUIRE_NATIVE|QAT|QATSIM_.*|QAT_TEST_.*|KAFKA_.*|TEST_.*)$`)

func envEntries(environ []string) []entry {
	var entries []entry
	for _, pair := range environ {
		variable, value, _ := strings.Cut(pair, "=")
		if name, ok := strings.CutPrefix(variable, envPrefix); ok && !otherVariables.MatchString(name) {
			entries = append(entries, entry{strings.ToLower(strings.ReplaceAll(name, "_", ".")), value, variable})
		}
	}
	return entries
}

// readFile reads a file, or a pipe, of at most maxFileSize bytes.
func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err == nil && len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than 1 MiB", path)
	}
	return data, err
}

// fileEntries parses a .properties file. The parser gets one joined line at a
// time: it keeps no line numbers, and ends a continued value at a CRLF.
func fileEntries(data []byte, linePrefix string) ([]entry, error) {
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%w: the file is larger than 1 MiB", ErrInvalid)
	}
	parser := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	lines := strings.Split(decodeText(data), "\n")
	var entries []entry
	for next := 0; next < len(lines); {
		origin := linePrefix + strconv.Itoa(next+1)
		line, used := joinContinued(lines[next:])
		next += used
		switch {
		case line == "":
			continue
		case strings.ContainsRune(line, 0):
			return nil, fmt.Errorf("%w: %s holds a NUL byte: this is not a .properties file", ErrInvalid, origin)
		case line[0] == '=' || line[0] == ':':
			return nil, fmt.Errorf("%w: %s has a value but no key", ErrInvalid, origin)
		}
		parsed, err := parser.LoadBytes([]byte(escapes.ReplaceAllStringFunc(line, joinSurrogates)))
		if err != nil { // not passed on, as it may quote a password
			return nil, fmt.Errorf(`%w: %s has a bad escape: \u takes four hex digits, and a backslash is written \\`, ErrInvalid, origin)
		}
		for key, value := range parsed.Map() {
			entries = append(entries, entry{key, value, origin})
		}
	}
	return entries, nil
}

// decodeText returns data as UTF-8 with LF line ends and no byte-order mark.
func decodeText(data []byte) string {
	data = bytes.TrimPrefix(data, []byte(bom))
	// Neither decoder fails: each replaces what it cannot read.
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		data, _ = unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM).NewDecoder().Bytes(data)
	case !utf8.Valid(data):
		data, _ = charmap.ISO8859_1.NewDecoder().Bytes(data)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
}

const bom = "\ufeff"

// joinContinued returns the setting that starts lines, empty for a comment, and
// how many lines it takes.
func joinContinued(lines []string) (joined string, used int) {
	var b strings.Builder
	for _, line := range lines {
		used++
		line = strings.TrimSpace(strings.TrimLeft(line, bom)) // joined files have marks inside
		if used == 1 && (strings.HasPrefix(line, "#") || strings.HasPrefix(line, "!")) {
			break
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 0 {
			b.WriteString(line)
			break
		}
		b.WriteString(line[:len(line)-1])
	}
	return b.String(), used
}

// escapes matches an escaped backslash, so as to step over it, or the pair of
// escapes that Java writes for a character past U+FFFF, which the parser garbles.
var escapes = regexp.MustCompile(`\\\\|\\u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2})`)

func joinSurrogates(match string) string {
	var high, low rune
	if _, err := fmt.Sscanf(match, `\u%4x\u%4x`, &high, &low); err != nil {
		return match
	}
	return string(utf16.DecodeRune(high, low))
}
