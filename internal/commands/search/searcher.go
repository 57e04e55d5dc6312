package search

import (
	"strings"
	"sync/atomic"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/files"
	"github.com/whelk-sh/whelk/internal/regex"
	"github.com/whelk-sh/whelk/vfs"
)

// searcher runs a query over the files that it is given, and prints what it finds in the order that they came in.
type searcher struct {
	*query
	c *command.Call
	// complain words a failure to read a file, as the command does.
	complain func(name string, err error)

	own     scanner // streams to stdout from the command's task
	workers []scanner
	meters  []budget.Meter
	batch   []target
	// batchSize starts small and grows, so that a reader that wants little does not wait for much.
	batchSize int
	sieve     vfs.Sieve

	totals          tally
	printed, failed bool
	done            bool // nobody needs more
}

// target is a file to search.
type target struct {
	entry files.Entry
	// bare drops the ./ from the name.
	bare, withName bool
	outcome
	// worker and span say where the output is.
	worker int
	span   [2]int
}

func (t *target) name() string {
	if t.bare {
		return strings.TrimPrefix(t.entry.Path(), "./")
	}
	return t.entry.Path()
}

// outcome is the result of scanning one input.
type outcome struct {
	tally
	err error
	// scanned is false until a worker has gone through the file and kept all of its output.
	scanned bool
	// withheld says that a match was not printed because the file is binary.
	withheld bool
	// anyShown says that a line was due, even if -o printed none of it.
	anyShown bool
}

type tally struct{ files, matchedFiles, lines, matches, bytesRead, bytesPrinted, bytesOfMessages int64 }

func (t *tally) add(other *tally) {
	t.files += other.files
	t.matchedFiles += other.matchedFiles
	t.lines += other.lines
	t.matches += other.matches
	t.bytesRead += other.bytesRead
	t.bytesPrinted += other.bytesPrinted
	t.bytesOfMessages += other.bytesOfMessages
}

func (s *searcher) init(c *command.Call, q *query, re *regex.Regexp) {
	s.query, s.c = q, c
	s.own = scanner{query: q, re: re, meter: &c.Meter, owner: s}
	s.own.out = s.own.small[:0]
}

func (s *searcher) fail(name string, err error) {
	s.flush()
	if !s.done {
		s.failed = true
		s.complain(name, err)
	}
}

// narrow asks the stores which files under root need not be read.
func (s *searcher) narrow(root string) {
	if s.flush(); !s.invert && !s.passThrough && !s.stats && s.mode != listAll {
		s.sieve = s.c.Files.Sieve(root, s.own.re.Query(&s.c.Meter))
	}
}

// addStream searches an input that is open.
func (s *searcher) addStream(name string, withName bool, in *command.Reader) {
	if s.flush(); !s.done {
		s.own.target, s.own.label, s.own.withName = nil, name, withName
		result := s.own.scan(in, s.binary)
		s.settle(&s.own, &result)
	}
}

const (
	// firstFiles are searched one by one, since waking a worker costs as much.
	firstFiles   = 4
	largestBatch = 2048
	targetSize   = 512
)

// add searches a file, now or in a batch with those that follow.
func (s *searcher) add(e *files.Entry, bare, withName bool) {
	if (s.mode == printLines && !s.json || s.mode == listMatching) && s.excludes(e) {
		return
	}
	t := target{entry: *e, bare: bare, withName: withName}
	if s.mode == printLines && (!s.limited || s.maxCount > 1) && !s.ripgrep && s.c.Files.Writes(s.c.Stdout, e.RealPath()) {
		s.fail(t.name(), errIsOutput)
		return
	}
	if s.batchSize < firstFiles || s.mode == listAll || !e.IsRegular() || e.Depth == 0 && strings.HasPrefix(e.RealPath(), "/dev/") {
		if s.flush(); !s.done {
			s.batch = append(s.batch, t)
			s.stream(&s.batch[0])
			s.batch, s.batchSize = s.batch[:0], min(s.batchSize+1, max(s.batchSize, firstFiles))
		}
		return
	}
	if len(s.batch) == cap(s.batch) {
		s.c.ReserveEach(s.batchSize*4, targetSize)
		s.batch = append(make([]target, 0, s.batchSize*4), s.batch...)
	}
	if s.batch = append(s.batch, t); len(s.batch) >= s.batchSize*4 {
		s.flush()
		s.batchSize = max(s.batchSize, min(4*s.batchSize, largestBatch/8, int(s.c.Available()/64/targetSize)))
	}
}

// stream searches a file on the command's own task.
func (s *searcher) stream(t *target) {
	sc := &s.own
	sc.target, sc.label, sc.withName = t, "", t.withName
	if s.ruledOut(t) {
		t.outcome = sc.scan(nil, binaryAsText)
	} else if in, err := s.c.Files.Open(t.entry.RealPath()); err != nil {
		t.outcome = outcome{err: err}
	} else {
		t.outcome = sc.scan(in, s.policy(t))
		in.Close()
	}
	s.settle(sc, &t.outcome)
}

func (s *searcher) ruledOut(t *target) bool {
	return s.mode == listAll || s.excludes(&t.entry)
}

// excludes reports whether the index rules a file out. One that cannot be read is still tried, for its error.
func (s *searcher) excludes(e *files.Entry) bool {
	return s.sieve != nil && e.Mode&0o400 != 0 && !s.sieve(e.Content)
}

func (s *searcher) policy(t *target) binaryPolicy {
	if t.entry.Depth > 0 {
		return s.foundBinary
	}
	return s.binary
}

// settle reports how the scan of a file ended, once its output has been printed.
func (s *searcher) settle(sc *scanner, o *outcome) {
	s.totals.add(&o.tally)
	if o.withheld && !s.ripgrep {
		s.c.Warnf("%s: binary file matches", sc.name())
	}
	if o.err != nil {
		s.failed = true
		s.complain(sc.name(), o.err)
	}
	if s.mode == printNothing {
		s.done = o.lines > 0 && !s.stats
	} else if s.printed {
		s.done = !s.c.Stdout.Wanted()
	}
}

// write prints part of a file's output, after a separator if it is the first part.
func (s *searcher) write(output []byte, first bool) {
	switch {
	case !first || !s.printed || s.mode != printLines || s.json:
	case s.heading:
		s.c.Stdout.PutByte(s.terminator)
	case s.separatesGroups:
		s.c.Stdout.PutString(s.groupLine())
	}
	if s.printed = true; !s.muted {
		s.c.Stdout.Put(output)
	}
}

func (s *searcher) startWorkers() {
	if s.workers == nil {
		s.workers, s.meters = make([]scanner, budget.Workers()), make([]budget.Meter, budget.Workers())
		for i := range s.workers {
			s.workers[i] = scanner{query: s.query, re: s.own.re.Clone()}
		}
	}
}

// flush searches the files of the batch.
func (s *searcher) flush() {
	batch := s.batch
	for s.batch = s.batch[:0]; len(batch) > 0 && !s.done; {
		taken := s.scanInParallel(batch)
		for i := range batch[:taken] {
			if !s.done {
				s.deliver(&batch[i])
			}
		}
		batch = batch[taken:]
	}
}

func (s *searcher) deliver(t *target) {
	if !t.scanned {
		s.stream(t)
		return
	}
	if output := s.workers[t.worker].out[t.span[0]:t.span[1]]; len(output) > 0 || t.anyShown {
		s.write(output, true)
	}
	if t.err != nil {
		t.entry.Refused(t.err)
	}
	s.own.target, s.own.label = t, ""
	s.settle(&s.own, &t.outcome)
}

// scanInParallel has the workers scan files until their buffers are full, and returns how many they took.
func (s *searcher) scanInParallel(batch []target) int {
	s.startWorkers()
	s.c.Files.Flush()
	room := int(min(1<<20, s.c.Available()/16/int64(len(s.workers))))
	var next atomic.Int64
	var found atomic.Bool
	s.c.Parallel(s.meters, func(worker int, m *budget.Meter) {
		sc := &s.workers[worker]
		sc.meter, sc.out, sc.room = m, sc.out[:0], 2*room
		for len(sc.out) <= room && !found.Load() {
			i := int(next.Add(1)) - 1
			if i >= len(batch) {
				return
			}
			t := &batch[i]
			t.worker, t.span[0] = worker, len(sc.out)
			t.outcome = s.scanOnWorker(sc, t)
			if t.span[1] = len(sc.out); t.lines > 0 && s.mode == printNothing {
				found.Store(true)
			}
		}
	})
	return min(int(next.Load()), len(batch))
}

func (s *searcher) scanOnWorker(sc *scanner, t *target) outcome {
	sc.target, sc.label, sc.withName = t, "", t.withName
	if s.ruledOut(t) {
		return sc.scan(nil, binaryAsText)
	}
	in, err := t.entry.Scan(sc.meter)
	if err != nil {
		return outcome{err: err, scanned: true}
	}
	defer in.Close()
	// A worker has only a share of the memory, and a file may be one line.
	if size, _ := in.Remaining(); size > sc.meter.Available()/8 {
		return outcome{}
	}
	return sc.scan(in, s.policy(t))
}

// finish searches what is left, and sets the status.
func (s *searcher) finish() {
	s.flush()
	found := s.totals.lines > 0
	if s.ripgrep && (s.mode == listOthers || s.mode == listAll) {
		found = s.printed
	}
	switch {
	case s.failed && (!found || s.mode != printNothing):
		s.c.Status = 2
	case found:
		s.c.Status = 0
	default:
		s.c.Status = 1
	}
}

func (s *searcher) action() files.Action {
	if s.done {
		return files.Stop
	}
	return files.Continue
}
