package graph

import (
	"fmt"
	"slices"
	"strings"
)

// placeholder stands for the application id in a description.
const placeholder = "<application.id>"

// labels numbers the nodes, and says what each does.
func (g *Graph) labels() (ids map[*Node]int, labels []string) {
	ids = map[*Node]int{}
	for i, n := range g.nodes {
		ids[n] = i
		label := n.Name
		switch {
		case n.Repartition != nil && n.Kind == Sink:
			label = "to " + n.String()
		case n.Repartition != nil:
			label = "from " + n.String()
		case n.Table:
			label = fmt.Sprintf("table %q", n.Topics[0])
		case n.Kind == Source:
			label = "from " + quoted(n.Topics)
		case len(n.Topics) > 0:
			label = "to " + quoted(n.Topics)
		}
		labels = append(labels, label)
	}
	return ids, labels
}

func quoted(names []string) string {
	names = slices.Clone(names)
	for i, name := range names {
		names[i] = fmt.Sprintf("%q", name)
	}
	return strings.Join(names, ", ")
}

func (s *Store) describe() string {
	where := "in memory"
	if s.OnDisk {
		where = "on disk"
	}
	if s.Definition == "" {
		return fmt.Sprintf("%v %s", s, where)
	}
	return fmt.Sprintf("%v %s: %s", s, where, s.Definition)
}

func (g *Graph) subtopologies() []*Subtopology {
	if p, _ := g.Plan(placeholder, ""); p != nil { // a description may help to find the mistakes
		return p.Subs
	}
	return nil
}

// Text lists each sub-topology's nodes, with their children and stores.
func (g *Graph) Text() string {
	var b strings.Builder
	ids, labels := g.labels()
	for _, sub := range g.subtopologies() {
		fmt.Fprintf(&b, "sub-topology %d\n", sub.ID)
		for _, n := range sub.Nodes {
			fmt.Fprintf(&b, "  %d: %s", ids[n], labels[ids[n]])
			for _, store := range n.Stores {
				fmt.Fprintf(&b, " [%s]", store.Name)
			}
			separator := " -> "
			for _, child := range n.Children {
				fmt.Fprint(&b, separator, ids[child])
				separator = ", "
			}
			b.WriteByte('\n')
		}
		for _, store := range sub.Stores {
			fmt.Fprintf(&b, "  %s\n", store.describe())
		}
	}
	return b.String()
}

// Mermaid draws each sub-topology as a box, with dotted lines to its stores.
func (g *Graph) Mermaid() string {
	var b, edges strings.Builder
	b.WriteString("flowchart TD\n")
	ids, labels := g.labels()
	for _, sub := range g.subtopologies() {
		fmt.Fprintf(&b, "  subgraph sub%d [\"sub-topology %[1]d\"]\n", sub.ID)
		for _, n := range sub.Nodes {
			fmt.Fprintf(&b, "    n%d[\"%s\"]\n", ids[n], escape(labels[ids[n]]))
			for _, parent := range n.Parents {
				fmt.Fprintf(&edges, "  n%d --> n%d\n", ids[parent], ids[n])
			}
			if n.Writer != nil {
				fmt.Fprintf(&edges, "  n%d ==> n%d\n", ids[n.Writer], ids[n])
			}
		}
		for i, store := range sub.Stores {
			fmt.Fprintf(&b, "    s%d_%d[(\"%s\")]\n", sub.ID, i, escape(store.describe()))
			for _, n := range sub.Nodes {
				if slices.Contains(n.Stores, store.Store) {
					fmt.Fprintf(&edges, "  n%d -.- s%d_%d\n", ids[n], sub.ID, i)
				}
			}
		}
		b.WriteString("  end\n")
	}
	return b.String() + edges.String()
}

// escape writes as entity codes all that Mermaid, Markdown or HTML might read as markup.
func escape(label string) string {
	var b strings.Builder
	for _, r := range label {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune(" ,.-", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}
