package streams

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/config"
)

// A Role is what a client is for. Its client id ends with it.
type Role string

// An instance has one admin and one group client. Each thread has one of each other role.
const (
	RoleAdmin           Role = "admin"            // creates topics and looks up offsets
	RoleGroup           Role = "group"            // is the member of the consumer group
	RoleConsumer        Role = "consumer"         // reads the input
	RoleRestoreConsumer Role = "restore-consumer" // reads changelogs; an instance has one more if it has global tables
	RoleProducer        Role = "producer"         // writes, and is replaced after a failure
)

// A ClientSupplier makes an application's clients, to add tracing, credentials
// or the like. It must be safe for concurrent use.
type ClientSupplier interface {
	// NewClient returns a new client made with opts, the finished options for
	// role, and any of its own. The application closes it.
	NewClient(role Role, opts []kgo.Opt) (*kgo.Client, error)
}

// ClientSupplierFunc makes a function a [ClientSupplier].
type ClientSupplierFunc func(role Role, opts []kgo.Opt) (*kgo.Client, error)

// NewClient calls f.
func (f ClientSupplierFunc) NewClient(role Role, opts []kgo.Opt) (*kgo.Client, error) {
	return f(role, opts)
}

const defaultSupplier = "default"

var (
	suppliersMu sync.Mutex
	suppliers   = map[string]ClientSupplier{
		defaultSupplier: ClientSupplierFunc(func(_ Role, opts []kgo.Opt) (*kgo.Client, error) { return kgo.NewClient(opts...) }),
	}
)

// RegisterClientSupplier makes supplier available to default.client.supplier,
// usually from an init function. The name "default" is taken by the plain
// [kgo.NewClient]. It panics if the name is empty or taken, or supplier is nil.
func RegisterClientSupplier(name string, supplier ClientSupplier) {
	suppliersMu.Lock()
	defer suppliersMu.Unlock()
	if name == "" || supplier == nil || suppliers[name] != nil {
		panic(fmt.Sprintf("streams: RegisterClientSupplier(%q): the name is empty or taken, or the supplier is nil", name))
	}
	suppliers[name] = supplier
}

// ConfiguredClientSupplier returns the supplier that c's default.client.supplier
// names, or the default one if that is unset or c is nil. A program can wrap it
// and give the result to [WithClientSupplier]. Its error wraps [ErrConfig].
func ConfiguredClientSupplier(c *config.Config) (ClientSupplier, error) {
	name, ok := cmp.Or(c, &config.Config{}).DefaultClientSupplier()
	if !ok {
		name = defaultSupplier
	}
	suppliersMu.Lock()
	defer suppliersMu.Unlock()
	if supplier := suppliers[name]; supplier != nil {
		return supplier, nil
	}
	return nil, fmt.Errorf("%w: default.client.supplier is %q, but those registered are: %s",
		ErrConfig, name, strings.Join(slices.Sorted(maps.Keys(suppliers)), ", "))
}
