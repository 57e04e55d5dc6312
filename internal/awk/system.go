package awk

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/internal/datetime"
)

func (c *compiler) systemBuiltin(n *node) func() float64 {
	switch m := c.machine; n.text {
	case "system":
		c.arity(n, 1, 1)
		script := c.text(n.args[0])
		return func() float64 { return float64(m.call.Shell.Run(m.invocation(script()))) }
	case "close":
		c.arity(n, 1, 1)
		name := c.text(n.args[0])
		return func() float64 { return float64(m.close(name())) }
	case "fflush":
		c.arity(n, 0, 1)
		name := func() string { return "" }
		if len(n.args) == 1 {
			name = c.text(n.args[0])
		}
		return func() float64 {
			if s := name(); s == "" || s == "/dev/stdout" {
				m.flush()
			} else if s != "/dev/stderr" && m.open[streamName{s, true}] == nil {
				return -1
			}
			return 0
		}
	case "rand":
		c.arity(n, 0, 0)
		return func() float64 { return m.generator().next() }
	case "srand":
		return c.seeding(n)
	case "systime":
		c.arity(n, 0, 0)
		return func() float64 { return float64(m.now("systime").Unix()) }
	case "mktime":
		c.arity(n, 1, 2)
		specification, zone := c.text(n.args[0]), c.zone(n, 1)
		return func() float64 { return m.makeTime(specification(), zone()) }
	}
	panic(c.errorf(n, "function %s never defined", n.text))
}

func (m *machine) now(function string) time.Time {
	now, ok := m.call.Shell.Now()
	if !ok {
		m.refuse(function + ", in a shell without a clock,")
	}
	return now
}

// zone compiles the optional argument that asks for UTC.
func (c *compiler) zone(n *node, i int) func() *time.Location {
	m, universal := c.machine, func() bool { return false }
	if i < len(n.args) {
		universal = c.condition(n.args[i])
	}
	var local *time.Location
	return func() *time.Location {
		if universal() {
			return time.UTC
		}
		if local == nil {
			m.Step(1 << 10)
			local = datetime.Zone(m.call.Getenv("TZ"))
		}
		return local
	}
}

func (c *compiler) strftime(n *node) func() string {
	c.arity(n, 0, 3)
	m, zone := c.machine, c.zone(n, 2)
	format, moment := func() string { return "%a %b %e %H:%M:%S %Z %Y" }, func() time.Time { return m.now("strftime") }
	if len(n.args) > 0 {
		format = c.text(n.args[0])
	}
	if len(n.args) > 1 {
		seconds := c.number(n.args[1])
		moment = func() time.Time { return time.Unix(int64(max(min(seconds(), 1<<55), -1<<55)), 0) }
	}
	return func() string {
		m.Step(64)
		return datetime.Format(m.meter, format(), moment().In(zone()))
	}
}

func (m *machine) makeTime(specification string, zone *time.Location) float64 {
	m.Step(64 + len(specification))
	var parts [6]int
	count := 0
	for field := range strings.FieldsSeq(specification) {
		if count == len(parts) {
			break
		}
		if count == len(parts)-1 {
			field, _, _ = strings.Cut(field[:numberLength(field)], ".")
		}
		n, err := strconv.ParseInt(field, 10, 32)
		if err != nil {
			break
		}
		parts[count], count = int(n), count+1
	}
	if count < len(parts) {
		return -1
	}
	return float64(time.Date(parts[0], time.Month(parts[1]), parts[2], parts[3], parts[4], parts[5], 0, zone).Unix())
}

// generator is the C library's additive random(), so that a seed gives the numbers that it gives in mawk.
type generator struct {
	seed  float64
	state [31]uint32
	front int
}

func newGenerator(seed float64) *generator {
	g := &generator{seed: seed, front: 3}
	word := max(int64(uint32(int64(seed))), 1)
	for i := range g.state {
		g.state[i], word = uint32(word), word*16807%math.MaxInt32
	}
	for range 10 * len(g.state) {
		g.next()
	}
	return g
}

func (g *generator) next() float64 {
	front := &g.state[g.front]
	*front += g.state[(g.front+len(g.state)-3)%len(g.state)]
	g.front = (g.front + 1) % len(g.state)
	return min(float64(*front>>1), math.MaxInt32-1) / math.MaxInt32
}

func (m *machine) generator() *generator {
	if m.random == nil {
		m.random = newGenerator(m.timeSeed())
	}
	return m.random
}

// timeSeed is the time or, without a clock, the counter that stands in for it.
func (m *machine) timeSeed() float64 { return float64(m.call.Files.Now().Unix()) }

func (c *compiler) seeding(n *node) func() float64 {
	c.arity(n, 0, 1)
	m, seed := c.machine, c.timeSeed
	if len(n.args) == 1 {
		seed = c.number(n.args[0])
	}
	return func() float64 {
		m.Step(1 << 10)
		previous := m.generator().seed
		m.random = newGenerator(seed())
		return previous
	}
}
