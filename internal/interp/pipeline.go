package interp

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/whelk-sh/whelk/internal/stream"
	"github.com/whelk-sh/whelk/internal/syntax"
	"github.com/whelk-sh/whelk/internal/vars"
)

func (sh *Shell) pipeline(c *syntax.Pipeline) {
	if c.Timed {
		defer sh.reportTime(c.POSIX, sh.run.elapsed())
	}
	conditions, lenient := sh.conditions, sh.lenientNegations
	if c.Negated {
		sh.conditions, sh.lenientNegations = conditions+1, lenient+int(truth(!sh.has(optErrexit)))
	}
	if len(c.Stages) == 1 {
		sh.exec(c.Stages[0])
	} else {
		sh.runStages(c.Stages)
		sh.line = c.Line
	}
	switch {
	case c.Negated:
		if sh.conditions, sh.lenientNegations = conditions, lenient; sh.flow != exiting && sh.flow != returning {
			sh.status = statusOf(sh.status != 0)
		}
	case sh.status != 0 && len(c.Stages) > 1:
		sh.failed()
	}
}

// pipe is a pipe and its two ends.
type pipe struct {
	stream.Pipe
	read, write description
}

func (sh *Shell) newPipe() *pipe {
	p := sh.run.spare.pipes.take()
	*p = pipe{}
	p.Init(&sh.run.Scheduler)
	p.read.reader, p.read.users, p.read.owned = &p.Reader, 1, true
	p.write.writer, p.write.users, p.write.pipe = &p.Writer, 1, &p.Pipe
	return p
}

// runStages gives each stage a task. They start in order, and take turns once one has to wait.
func (sh *Shell) runStages(stages []syntax.Command) {
	jobs, pipes := make([]*job, 0, 8), make([]*pipe, 0, 8)
	statuses, last := make([]int, len(stages)), len(stages)-1
	if sh.has(optLastpipe) {
		sh.renew()
	}
	var input *description
	for i, stage := range stages {
		if i == last && sh.has(optLastpipe) {
			statuses[last] = sh.runLastStage(stage, input)
			break
		}
		child := sh.stage(stage, input)
		if i < last {
			p := sh.newPipe()
			child.assignDescriptor(1, &p.write)
			input, pipes = &p.read, append(pipes, p)
		}
		j := sh.run.spare.jobs.take()
		*j = job{stage: stage}
		jobs = append(jobs, child.launch(j))
	}
	// Bash opens a later stage's output before an earlier one gets to read, as in `sort f | tee f`.
	if slices.ContainsFunc(stages[1:], opensOutput) {
		for _, j := range jobs[1:] {
			j.task.Hurry()
		}
		jobs[len(jobs)-1].Wait()
	}
	for i, j := range jobs {
		statuses[i] = j.Wait()
	}
	for _, j := range jobs {
		if !sh.outlived { // or a job that a stage started may still refer to its task
			sh.run.spare.jobs.put(j)
		}
	}
	for _, p := range pipes {
		if p.read.users == 0 && p.write.users == 0 {
			sh.run.spare.pipes.put(p)
		}
	}
	if c, ok := stages[last].(*syntax.Simple); ok && sh.trapping == 0 {
		sh.current = c
	}
	sh.pipeStatus, sh.status = statuses, statuses[last]
	for i := last; i >= 0 && sh.status == 0 && sh.has(optPipefail); i-- {
		sh.status = statuses[i]
	}
}

func opensOutput(stage syntax.Command) bool {
	var redirects []*syntax.Redirect
	switch c := stage.(type) {
	case *syntax.Simple:
		if redirects = c.Redirects; len(c.Words) > 0 && c.Words[0].Value == "tee" {
			return true
		}
	case *syntax.Redirected:
		redirects = c.Redirects
	}
	return slices.ContainsFunc(redirects, func(r *syntax.Redirect) bool {
		return strings.HasSuffix(r.Operator, ">") && r.Target.Value != "/dev/null"
	})
}

func (sh *Shell) runLastStage(c syntax.Command, input *description) int {
	defer sh.restore([]descriptor{sh.replace(0, input)})
	sh.exec(c)
	return sh.status
}

func (sh *Shell) stage(c syntax.Command, input *description) *Shell {
	child := sh.fork()
	if child.jobs = slices.Clip(sh.jobs); input != nil {
		child.assignDescriptor(0, input)
	}
	if _, simple := c.(*syntax.Simple); simple {
		child.subshells--
	}
	return child
}

// runStage leaves a simple command's failure to the pipeline, whose traps and set -e apply once.
func (sh *Shell) runStage(c syntax.Command) {
	switch c := c.(type) {
	case *syntax.Simple:
		sh.soleDepth = sh.depth + 1
		sh.simple(c)
		sh.closeProcesses(0)
	case *syntax.Subshell: // this shell is one already
		sh.loops = 0
		sh.exec(c.Body)
	case *syntax.Redirected:
		sh.line = c.Line
		sh.withRedirections(c.Redirects, func() { sh.runStage(c.Command) })
		sh.closeProcesses(0)
	default:
		sh.exec(c)
	}
}

// renew readies the shell, and those that it is nested in, to go on beside a subshell.
func (sh *Shell) renew() {
	for s := sh; s != nil; s = s.parent {
		s.vars.Renew()
		s.outlived = true
	}
}

// detach starts a subshell that the shell does not wait for.
func (sh *Shell) detach(child *Shell, body func()) *job {
	child.meter.ReserveEach(len(child.params), wordSize)
	child.setParams(child.params)
	child.loops, child.outlived = 0, true
	sh.renew()
	sh.vars.Watch()
	j := child.spawn(body, sh.vars.Unwatch)
	sh.register(child)
	sh.lastJob = child.pid
	return j
}

// process is a process substitution, whose descriptor closes when its command ends.
type process struct {
	fd  int
	job *job
}

func (sh *Shell) substituteProcess(part *syntax.Part) string {
	child := sh.fork()
	child.traceLevel++
	p := sh.newPipe()
	ours, theirs, fd := &p.read, &p.write, 1
	if part.Kind == syntax.ProcessOutput {
		ours, theirs, fd = theirs, ours, 0
	}
	child.assignDescriptor(fd, theirs)
	for _, earlier := range sh.processes {
		child.assignDescriptor(earlier.fd, nil)
	}
	for fd = 63; sh.descriptor(fd) != nil; fd-- {
		if fd == 10 {
			fd = sh.freeDescriptor(64) + 1
		}
	}
	sh.assignDescriptor(fd, ours)
	j := sh.detach(child, func() { child.runSubstituted(part.Body) })
	sh.processes = append(sh.processes, process{fd, j})
	sh.remember(j)
	return "/dev/fd/" + strconv.Itoa(fd)
}

func (sh *Shell) closeProcesses(keep int) {
	closing := sh.processes[keep:]
	sh.processes = sh.processes[:keep]
	for _, p := range closing {
		d := sh.descriptor(p.fd)
		// What >( ) writes then comes before the next command's output, and not at a time left to chance.
		if sh.assignDescriptor(p.fd, nil); d != nil && d.pipe != nil && d.users == 0 {
			p.job.Wait()
		}
	}
}

// elapsed is the time that the run has taken. Without a clock, only its sleeps take any.
func (r *Run) elapsed() time.Duration {
	if now, ok := r.Host.Now(); ok {
		return now.Sub(r.started)
	}
	return r.Scheduler.Slept()
}

var nameTimeFormat = vars.NameOf("TIMEFORMAT")

// reportTime prints the report of the keyword time. The sandbox has no processor time of its own to tell.
func (sh *Shell) reportTime(posix bool, start time.Duration) {
	if sh.meter.Stopped() != nil {
		return
	}
	format, set := sh.lookup(nameTimeFormat).Text()
	switch {
	case posix:
		format = "real %2R\nuser %2U\nsys %2S"
	case !set:
		format = "\nreal\t%3lR\nuser\t%3lU\nsys\t%3lS"
	case format == "":
		return
	}
	out := sh.stderr()
	for {
		before, rest, found := strings.Cut(format, "%")
		if out.PutString(before); !found || rest == "" {
			break
		}
		precision, seconds := 3, 0.0
		if '0' <= rest[0] && rest[0] <= '9' {
			precision, rest = min(int(rest[0]-'0'), 3), rest[1:]
		}
		rest, long := strings.CutPrefix(rest, "l")
		if strings.HasPrefix(rest, "R") {
			seconds = (sh.run.elapsed() - start).Seconds()
		}
		switch {
		case strings.HasPrefix(rest, "%"):
			out.PutByte('%')
		case long:
			minutes := int(seconds) / 60
			out.Printf("%dm%.*fs", minutes, precision, seconds-float64(60*minutes))
		default:
			out.Printf("%.*f", precision, seconds)
		}
		format = rest[min(len(rest), 1):]
	}
	out.PutByte('\n')
}
