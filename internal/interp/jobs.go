package interp

import (
	"slices"
	"strconv"
	"strings"

	"github.com/whelk-sh/whelk/internal/sched"
	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/internal/syntax"
	"github.com/whelk-sh/whelk/internal/vars"
)

// job is a subshell on a task of its own.
type job struct {
	shell      *Shell // nil once it has ended
	task       sched.Task
	stage      syntax.Command // what it runs, unless it has a body
	body, done func()
	pid        int
	status     int
	number     int // in the table that jobs prints; 0 if it is not, or no longer, listed
	text       string
	ended      int // orders the jobs that have ended
	waited     bool
}

// spawn starts body as the life of a subshell. Done may be nil.
func (sh *Shell) spawn(body, done func()) *job { return sh.launch(&job{body: body, done: done}) }

func (sh *Shell) launch(j *job) *job {
	j.shell, j.pid, j.status, sh.task = sh, sh.pid, sched.Kill.Status(), &j.task
	sh.run.Scheduler.Add(&j.task, j)
	return j
}

func (j *job) Run() {
	sh, r := j.shell, j.shell.run
	defer func() {
		r.lastEnded++
		if j.shell, j.body, j.ended = nil, nil, r.lastEnded; j.done != nil {
			j.done()
		}
	}()
	j.status = sh.contain(func() {
		if r.Scheduler.Checkpoint(); j.body != nil {
			j.body()
		} else {
			sh.runStage(j.stage)
		}
	})
}

func (j *job) Task() *sched.Task { return &j.task }

func (j *job) Wait() int {
	j.task.Wait()
	return j.status
}

func (j *job) Signal(signal sched.Signal) {
	if j.shell != nil {
		j.shell.signal(signal)
	}
}

// register makes a shell reachable by its process number.
func (sh *Shell) register(target *Shell) {
	if sh.run.shells == nil {
		sh.run.shells = make(map[int]*Shell)
	}
	sh.run.shells[target.pid] = target
}

// maxRemembered bounds the ended jobs whose status wait can still give.
const maxRemembered = 4096

func (sh *Shell) remember(j *job) {
	if len(sh.jobs) >= 2*maxRemembered {
		excess := maxRemembered
		sh.jobs = slices.DeleteFunc(slices.Clone(sh.jobs), func(old *job) bool {
			excess--
			return excess >= 0 && old.task.Done()
		})
	}
	sh.jobs = append(sh.jobs, j)
}

func (sh *Shell) background(c *syntax.Background) {
	child := sh.fork()
	if child.std[0] == &sh.run.streams[0] {
		child.assignDescriptor(0, &description{reader: stream.FromBytes(sh.meter.Budget, nil), users: 1})
	}
	j := sh.detach(child, func() { child.runStage(c.Command) })
	j.text, j.number = c.Text, 1
	if listed := sh.listedJobs(); len(listed) > 0 {
		j.number = listed[len(listed)-1].number + 1
	}
	sh.remember(j)
	sh.status = 0
	sh.run.Scheduler.Yield() // it starts at once, as a forked process all but does
}

func (sh *Shell) listedJobs() (listed []*job) {
	sh.meter.Step(len(sh.jobs) / 2)
	for _, j := range sh.jobs {
		if j.number > 0 {
			listed = append(listed, j)
		}
	}
	return listed
}

// findJob resolves a process number or a specification such as %1, or returns nil.
func (sh *Shell) findJob(spec string) *job {
	name, isSpec := strings.CutPrefix(spec, "%")
	number, numeric := vars.ParseInt(name)
	candidates := sh.jobs
	if isSpec {
		candidates = sh.listedJobs()
	}
	sh.meter.Step(len(candidates) / 2)
	for i, j := range slices.Backward(candidates) {
		var matches bool
		switch {
		case !isSpec:
			matches = int64(j.pid) == number
		case numeric:
			matches = int64(j.number) == number
		case name == "" || name == "%" || name == "+":
			matches = true
		case name == "-":
			matches = i == max(len(candidates)-2, 0)
		default:
			matches = strings.HasPrefix(j.text, name) || name[0] == '?' && strings.Contains(j.text, name[1:])
		}
		if matches {
			return j
		}
	}
	return nil
}

func wait(sh *Shell, o *flags, args []string) int {
	var jobs []*job
	status := 0
	for _, spec := range args {
		j := sh.findJob(spec)
		switch _, numeric := vars.ParseInt(spec); {
		case j != nil:
			jobs, status = append(jobs, j), -1
			continue
		case numeric:
			sh.complain("wait: pid %s is not a child of this shell", spec)
		case strings.HasPrefix(spec, "%"):
			sh.complain("wait: %s: no such job", spec)
		default:
			status = sh.complain("wait: `%s': not a pid or valid job spec", spec)
			continue
		}
		status = 127
	}
	if len(args) == 0 {
		jobs = slices.DeleteFunc(slices.Clone(sh.jobs), func(j *job) bool {
			return j.waited || j.text == "" && j.pid != sh.lastJob || j.shell != nil && j.shell.parent != sh
		})
		sh.meter.Step(len(sh.jobs))
	}
	if o.has('n') {
		return sh.waitForAny(jobs, o.value('p'))
	}
	for _, j := range jobs {
		if signalled := sh.waitForAny([]*job{j}, o.value('p')); !j.waited {
			return signalled
		}
	}
	if status < 0 {
		return jobs[len(jobs)-1].status
	}
	if len(args) == 0 {
		sh.jobs = nil
	}
	return status
}

// waitForAny returns the status of the first job to end, or that of a trapped signal which comes before.
func (sh *Shell) waitForAny(jobs []*job, pidVariable string) int {
	for len(jobs) > 0 {
		var first *job
		sh.meter.Step(len(jobs))
		for _, j := range jobs {
			if j.task.Done() && (first == nil || j.ended < first.ended) {
				first = j
			}
			j.task.Notify()
		}
		if first != nil {
			if first.waited, first.number = true, 0; pidVariable != "" {
				sh.setNamed(pidVariable, strconv.Itoa(first.pid))
			}
			return first.status
		}
		if sh.run.Scheduler.Park(); sh.pending != nil {
			return sh.pending[0].Status()
		}
	}
	return 127
}

func listJobs(sh *Shell, o *flags, args []string) (status int) {
	sh.run.Scheduler.Yield()
	all := sh.listedJobs()
	shown := all
	if len(args) > 0 {
		shown = nil
	}
	for _, spec := range args {
		if j := sh.findJob("%" + strings.TrimPrefix(spec, "%")); j != nil {
			shown = append(shown, j)
		} else {
			status = sh.complain("jobs: %s: no such job", spec)
		}
	}
	for _, j := range shown {
		if o.has('s') || o.has('r') && j.task.Done() {
			continue
		}
		if o.has('p') {
			sh.stdout().PutLine(strconv.Itoa(j.pid))
			continue
		}
		mark, pid, state, text := ' ', " ", "Running", j.text
		if i := len(all) - 1 - slices.Index(all, j); i < 2 {
			mark = rune("+-"[i])
		}
		if o.has('l') {
			pid = " " + strconv.Itoa(j.pid)
		}
		if j.task.Done() {
			state, text = describeStatus(j.status), strings.TrimRight(text, " &")
			defer func() { j.number = 0 }()
		}
		sh.stdout().Printf("[%d]%c%s %-24s%s\n", j.number, mark, pid, state, text)
	}
	return status
}

func describeStatus(status int) string {
	switch status {
	case 0:
		return "Done"
	case sched.Terminate.Status():
		return "Terminated"
	case sched.Kill.Status():
		return "Killed"
	}
	return "Exit " + strconv.Itoa(status)
}

func disown(sh *Shell, o *flags, args []string) (status int) {
	if len(args) == 0 && !o.has('a') && !o.has('r') {
		args = []string{"%%"}
	}
	gone := sh.jobs
	if len(args) > 0 {
		gone = nil
	}
	for _, spec := range args {
		if j := sh.findJob(spec); j != nil {
			gone = append(gone, j)
		} else {
			status = sh.complain("disown: %s: no such job", spec)
		}
	}
	for _, j := range gone {
		if !o.has('h') {
			j.number, j.waited = 0, true
		}
	}
	return status
}

func kill(sh *Shell, _ *flags, args []string) (status int) {
	signal, spec := sched.Terminate, ""
	switch {
	case len(args) > 0 && (args[0] == "-l" || args[0] == "-L"):
		return sh.listSignals("kill", args[1:])
	case len(args) > 1 && (args[0] == "-s" || args[0] == "-n"):
		spec, args = args[1], args[2:]
	case len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && args[0] != "--":
		spec, args = args[0][1:], args[1:]
	}
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if spec != "" {
		number, ok := signalNumber(spec)
		if !ok || number > lastSignal {
			return sh.complain("kill: %s: invalid signal specification", spec)
		}
		signal = sched.Signal(number)
	}
	if len(args) == 0 {
		return sh.usage("kill")
	}
	if signal >= firstStopSignal && signal <= lastStopSignal {
		return sh.refuse("kill", "stopping a job", "")
	}
	for _, spec := range args {
		status = max(status, sh.killOne(spec, signal))
	}
	sh.run.Scheduler.Yield()
	return status
}

func (sh *Shell) killOne(spec string, signal sched.Signal) int {
	pid, numeric := vars.ParseInt(spec)
	if j := sh.findJob(spec); j != nil {
		pid = int64(j.pid)
	} else if strings.HasPrefix(spec, "%") {
		return sh.complain("kill: %s: no such job", spec)
	} else if !numeric {
		return sh.complain("kill: %s: arguments must be process or job IDs", spec)
	}
	if pid <= 1 && signal != 0 {
		return sh.refuse("kill", "a signal to anything but this shell and its jobs", "the number of a job")
	}
	target := sh.run.shells[int(pid)]
	for s := sh; s != nil; s = s.parent {
		if int64(s.pid) == pid {
			target = s
		}
	}
	if target == nil {
		return sh.complain("kill: (%d) - No such process", pid)
	}
	if signal != 0 {
		target.signal(signal)
	}
	return 0
}
