package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/whelk-sh/whelk"
)

const (
	// From this version of the protocol a question is a call's result, and its answer comes with another call.
	sessionlessVersion = "2026-07-28"
	progressInterval   = 2 * time.Second
)

// run is a script in progress. It outlasts the call that started it when it is parked on a question.
type run struct {
	workspace string
	started   time.Time
	cancel    context.CancelFunc
	questions chan question
	deserted  atomic.Bool // a question went unanswered, so no more are asked
	done      chan struct{}
	result    whelk.Result
	err       error
}

type question struct {
	id, text string
	reply    chan reply
}

type reply struct {
	answer Answer
	err    error
}

// parking is a run that awaits the answer to a question.
type parking struct {
	*run
	question question
	expiry   *time.Timer
}

var errNotParked = errors.New("no run awaits this answer here: it has expired, was answered already, or is parked at another replica. " +
	"Nothing was run again; calls that the script made before its question stand")

func (s *Server) call(ctx context.Context, request *mcp.CallToolRequest, from client) (*mcp.CallToolResult, error) {
	var r *run
	var err error
	if request.Params.RequestState != "" || len(request.Params.InputResponses) > 0 {
		r, err = s.resume(request.Params, from.workspace)
	} else {
		r, err = s.start(request, from.workspace)
	}
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(from.connected, cancel)()
	return s.attend(ctx, request, r), nil
}

func (s *Server) start(request *mcp.CallToolRequest, workspace string) (*run, error) {
	script, timeout, err := s.readArguments(request.Params.Arguments)
	if err != nil {
		return nil, err
	}
	held, err := s.hold(workspace)
	if err != nil {
		return nil, err
	}
	select {
	case s.slots <- struct{}{}:
	default:
		s.release(held)
		return nil, fmt.Errorf("the server has its limit of %d runs in progress; nothing was run, so try again later", cap(s.slots))
	}
	ctx, cancel := context.WithCancel(s.ctx)
	r := &run{workspace: workspace, started: time.Now(), cancel: cancel, questions: make(chan question), done: make(chan struct{})}
	policy := s.config.Policy.Approver(workspace, func(ctx context.Context, text string) (Answer, error) {
		if !canAsk(request.ClientCapabilities()) {
			return No, errors.New("this client cannot ask for it")
		}
		return r.ask(ctx, text, s.config.AnswerTimeout)
	})
	approve := func(ctx context.Context, call whelk.Request) error {
		if held.approve != nil {
			if err := held.approve(ctx, call); err != nil {
				return err
			}
		}
		return policy(ctx, call)
	}
	go func() {
		defer func() {
			cancel()
			<-s.slots
			s.release(held)
			close(r.done)
		}()
		defer absorb(&r.err)
		held.used.Store(true)
		r.result, r.err = held.shell.Run(ctx, script, whelk.WithLimits(whelk.Limits{Timeout: timeout}), whelk.WithApprover(approve))
		if held.lost.Swap(false) {
			r.result.Notices = append(r.result.Notices, fmt.Sprintf("the shell was unused for %v, so its files and variables in memory were discarded before this run", s.config.IdleTimeout))
		}
	}()
	return r, nil
}

func canAsk(c *mcp.ClientCapabilities) bool {
	return c != nil && c.Elicitation != nil && (c.Elicitation.Form != nil || c.Elicitation.URL == nil)
}

// ask hands a question to the call that attends the run, and waits for the answer.
func (r *run) ask(ctx context.Context, text string, patience time.Duration) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	q := question{id: "allow_" + rand.Text(), text: text, reply: make(chan reply, 1)}
	for questions := r.questions; !r.deserted.Load(); {
		select {
		case questions <- q:
			questions = nil
		case got := <-q.reply:
			return got.answer, got.err
		case <-ctx.Done():
			r.deserted.Store(true)
		}
	}
	return No, fmt.Errorf("no answer came within %v", patience)
}

// attend follows a run until it ends, or has a question that must be this call's result.
func (s *Server) attend(ctx context.Context, request *mcp.CallToolRequest, r *run) *mcp.CallToolResult {
	var ticks <-chan time.Time
	token := request.Params.GetProgressToken()
	if token != nil {
		ticks = time.Tick(progressInterval)
	}
	for {
		select {
		case <-r.done:
			return render(r.result, r.err)
		case <-ctx.Done():
			r.cancel()
			<-r.done
		case <-ticks:
			elapsed := time.Since(r.started)
			_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ // a client that has gone ends ctx
				ProgressToken: token, Progress: elapsed.Seconds(), Message: "running for " + elapsed.Round(time.Second).String(),
			})
		case q := <-r.questions:
			if request.ProtocolVersion() >= sessionlessVersion {
				s.park(r, q)
				return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{q.id: q.form()}, RequestState: q.id}
			}
			go func() { q.answer(request.Session.Elicit(ctx, q.form())) }()
		}
	}
}

// form names its field after the question, so that a late answer to another cannot be taken for this one's.
func (q question) form() *mcp.ElicitParams {
	return &mcp.ElicitParams{Message: q.text, RequestedSchema: json.RawMessage(fmt.Sprintf(`{"type":"object","properties":{%[1]q:{"type":"string",`+
		`"title":"Allow","enum":[%[2]q,%[3]q,%[4]q,%[5]q],"enumNames":["Once","For this run","From now on","No"]}},"required":[%[1]q]}`,
		q.id, Once, ThisRun, Always, No))}
}

func (q question) answer(result *mcp.ElicitResult, err error) {
	switch {
	case err != nil:
		q.reply <- reply{No, fmt.Errorf("the question failed: %w", err)}
	case result == nil || result.Action != "accept":
		q.reply <- reply{answer: No}
	default:
		choice, _ := result.Content[q.id].(string)
		q.reply <- reply{answer: Answer(choice)}
	}
}

// park keeps a run past the time that it waits, so that a late answer still learns what it did.
func (s *Server) park(r *run, q question) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.parked[q.id] = &parking{r, q, time.AfterFunc(s.config.AnswerTimeout+s.config.MaxTimeout, func() { s.unpark(q.id, r.workspace) })}
}

func (s *Server) unpark(id, workspace string) *parking {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	p := s.parked[id]
	if p == nil || p.workspace != workspace {
		return nil
	}
	delete(s.parked, id)
	p.expiry.Stop()
	return p
}

func (s *Server) resume(params *mcp.CallToolParamsRaw, workspace string) (*run, error) {
	p := s.unpark(params.RequestState, workspace)
	if p == nil {
		return nil, errNotParked
	}
	result, _ := params.InputResponses[p.question.id].(*mcp.ElicitResult)
	p.question.answer(result, nil)
	return p.run, nil
}
