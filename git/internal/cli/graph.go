package cli

import (
	"slices"
	"strings"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/git/internal/object"
)

// graph draws the lanes of log --graph. Each lane leads to a commit that is still to come. A nil graph draws nothing.
type graph struct {
	meter        *command.Meter
	lanes, next  []object.ID // above and below the commit
	commit       object.ID
	parents      []object.ID
	index, width int
	// goal gives, for each column of text, the lane below that the edge there leads to, or -1.
	goal, lastGoal []int
	// lean is 0 if a merge's first parent is to its left, and added how many edges the merge adds to its right.
	lean, added int
	// What the last commit's drawing ended with.
	lastIndex, lastAdded int
	fanned, collapsed    bool
	rows                 []string // still to be printed
	commitRow            int
	isNew                bool // no lane led to the commit
}

// advance lays out the rows of the next commit.
func (g *graph) advance(commit object.ID, parents []object.ID) {
	g.meter.Step(16 * (len(g.next) + len(parents) + 1))
	g.lanes, g.next, g.commit, g.parents = g.next, nil, commit, parents
	g.lastIndex, g.lastAdded, g.width, g.added, g.lean = g.index, g.added, 0, 0, -1
	g.goal = slices.Repeat([]int{-1}, 2*(len(g.lanes)+len(parents)+1))
	above := len(g.lanes)
	g.isNew = !slices.Contains(g.lanes, commit)
	if g.index = slices.Index(g.lanes, commit); g.index < 0 {
		g.index, g.lanes = above, append(g.lanes, commit)
	}
	for i, id := range g.lanes {
		if i != g.index {
			g.route(id, false)
		} else if len(parents) == 0 {
			g.width += 2
		}
		for k := 0; i == g.index && k < len(parents); k++ {
			g.route(parents[k], k == 0 && len(parents) > 1)
		}
	}
	for len(g.goal) > 1 && g.goal[len(g.goal)-1] < 0 {
		g.goal = g.goal[:len(g.goal)-1]
	}
	g.rows = nil
	for row := 0; g.index < above-1 && row < 2*(len(parents)+g.lean-3); row++ {
		g.drawWidening(row)
	}
	g.commitRow = len(g.rows)
	g.drawCommit()
	if g.fanned, g.collapsed = len(parents) > 1, false; g.fanned {
		g.drawFan()
	}
	for !g.settled() {
		g.drawCollapse()
		g.fanned, g.collapsed = false, true
	}
}

func (g *graph) route(id object.ID, firstOfMerge bool) {
	lane := slices.Index(g.next, id)
	if lane < 0 {
		lane, g.next = len(g.next), append(g.next, id)
	}
	switch distance := g.index - lane; {
	case firstOfMerge:
		shift := pick(distance > 1, 2*distance-3, 1)
		g.lean = pick(distance > 0, 0, 1)
		g.added = len(g.parents) + g.lean - 2
		g.goal[g.width+(g.lean-1)*shift] = lane
		g.width += 2 * g.lean
	case g.added > 0 && lane == g.goal[g.width-2]: // the merge's last edge joins this lane at once
		g.added = -1
	default:
		g.goal[g.width] = lane
		g.width += 2
	}
}

func (g *graph) settled() bool {
	for column, lane := range g.goal {
		if lane >= 0 && lane != column/2 {
			return false
		}
	}
	return true
}

func (g *graph) add(row string) {
	g.meter.Step(len(row))
	g.rows = append(g.rows, row+strings.Repeat(" ", max(g.width-len(row), 0)))
}

// drawWidening makes room for a merge of more than two parents.
func (g *graph) drawWidening(n int) {
	row := ""
	for i := range g.lanes {
		switch {
		case i == g.index:
			row += "| " + strings.Repeat(" ", n)
		case i > g.index && (n > 0 || g.fanned && g.lastIndex < i):
			row += `\ `
		default:
			row += "| "
		}
	}
	g.add(row)
}

func (g *graph) drawCommit() {
	row := ""
	for i := range g.lanes {
		switch {
		case i == g.index:
			dashes := max(len(g.parents)+g.lean-3, 0)
			row += "*" + pick(dashes > 0, strings.Repeat("-", max(2*dashes-1, 0))+".", "") + " "
		case i > g.index && (g.added > 1 || g.added == 1 && g.fanned && len(g.rows) == 0 && g.lastAdded > 0 && g.lastIndex < i):
			row += `\ `
		case (i < g.index || g.added != 1) && g.collapsed && len(g.rows) == 0 && 2*i+1 < len(g.lastGoal) && g.lastGoal[2*i+1] == i && (2*i >= len(g.goal) || g.goal[2*i] < i):
			row += "/ "
		default:
			row += "| "
		}
	}
	g.add(row)
}

func (g *graph) drawFan() {
	row, gap := "", " "
	for i, id := range g.lanes {
		switch {
		case i == g.index:
			for k := range g.parents {
				edge := min(g.lean+k, 2)
				row += `/|\`[edge:edge+1] + pick(edge == 2 && (g.added > 0 || k < len(g.parents)-1), " ", "")
			}
			row += pick(g.added == 0, " ", "")
		case i > g.index:
			row += pick(g.added > 0, `\ `, "| ")
		default:
			row += "|" + pick(g.lean != 0 || i != g.index-1, gap, "")
		}
		if id == g.parents[0] {
			gap = "_"
		}
	}
	g.add(row)
}

// drawCollapse moves each edge a column towards its lane. One of them at a time may cross others horizontally.
func (g *graph) drawCollapse() {
	moved := slices.Repeat([]int{-1}, len(g.goal))
	edge, edgeLane := -1, -1
	for column, lane := range g.goal {
		from := column
		switch {
		case lane < 0 || column != 2*lane && moved[column-1] == lane:
			continue
		case column == 2*lane:
			moved[column] = lane
			continue
		case moved[column-1] < 0:
			moved[column-1] = lane
		default:
			moved[column-2], from = lane, column-1
		}
		if edge < 0 {
			edge, edgeLane = from, lane
			for at := 2*lane + 3; at < column-2; at += 2 {
				moved[at] = lane
			}
		}
	}
	g.lastGoal = slices.Clone(moved)
	if g.goal = moved; moved[len(moved)-1] < 0 {
		g.goal = moved[:len(moved)-1]
	}
	row, crossing := make([]byte, len(g.goal)), false
	for column, lane := range g.goal {
		switch {
		case lane < 0:
			row[column] = ' '
		case column == 2*lane:
			row[column] = '|'
		case lane == edgeLane && column != edge-1:
			row[column], crossing, g.goal[column] = '_', true, pick(column == 2*lane+3, lane, -1)
		default:
			row[column], g.goal[column] = '/', pick(crossing && column < edge, -1, lane)
		}
	}
	g.add(string(row))
}

// padding is the start of a line on which nothing happens, if it is wanted.
func (g *graph) padding(wanted bool) string {
	if g == nil || !wanted {
		return ""
	}
	lanes := len(g.next)
	if g.commitRow >= 0 {
		lanes = len(g.lanes) - pick(g.isNew, 1, 0)
	}
	return strings.Repeat("| ", lanes) + strings.Repeat(" ", max(g.width-2*lanes, 0))
}

// write prints a commit's text beside its rows.
func (g *graph) write(out *command.Writer, text, mark string) {
	if g == nil {
		out.PutString(text)
		return
	}
	for ; g.commitRow > 0; g.commitRow, g.rows = g.commitRow-1, g.rows[1:] {
		out.PutLine(g.rows[0])
	}
	if g.commitRow == 0 {
		g.commitRow, g.rows[0] = -1, strings.Replace(g.rows[0], "*", mark, 1)
	}
	for _, line := range strings.SplitAfter(text, "\n") {
		if line == "" && text != "" {
			break
		}
		if len(g.rows) == 0 {
			out.PutString(g.padding(true) + line)
		} else {
			out.PutString(g.rows[0] + line)
			g.rows = g.rows[1:]
		}
	}
	if ended := strings.HasSuffix(text, "\n"); len(g.rows) > 0 {
		out.PutString(pick(ended, "", "\n") + strings.Join(g.rows, "\n") + pick(ended, "\n", ""))
		g.rows = nil
	}
}
