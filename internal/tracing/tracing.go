// Package tracing records a run as OpenTelemetry spans. Spans leave the process, so they hold nothing that a script
// wrote: no argument, and no name but those of the shell's own commands and capabilities.
package tracing

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/whelk-sh/whelk/internal/budget"
	"github.com/whelk-sh/whelk/internal/interp"
)

// maxSpans is how many commands get a span before only those that may call a capability do.
const maxSpans = 500

// Script is the span of a run, and the observer of its commands.
type Script struct {
	tracer            trace.Tracer
	span              trace.Span
	commands, dropped int
}

// Start begins a run's span under whatever span ctx has.
func Start(ctx context.Context, provider trace.TracerProvider) (context.Context, *Script) {
	s := &Script{tracer: provider.Tracer("github.com/whelk-sh/whelk")}
	ctx, s.span = s.tracer.Start(ctx, "shell.script")
	return ctx, s
}

// End ends the run's span with its totals. Stop is nil unless the run was stopped.
func (s *Script) End(status, calls int, usage budget.Usage, stop *budget.Stop) {
	s.span.SetAttributes(
		attribute.Int("shell.exit_code", status), attribute.Int("shell.commands", s.commands), attribute.Int("shell.commands.unrecorded", s.dropped),
		attribute.Int("shell.capability_calls", calls), attribute.Int64("shell.steps", usage.Steps),
		attribute.Int64("shell.operations", usage.Operations), attribute.Int64("shell.peak_memory", usage.PeakMemory))
	if stop != nil {
		if status = -1; stop.Fault == nil {
			s.span.SetAttributes(attribute.String("shell.limit", string(stop.Limit)))
		}
	}
	conclude(s.span, status)
}

func conclude(span trace.Span, status int) {
	outcome := "failed"
	switch status {
	case 0:
		outcome = "succeeded"
	case 126:
		outcome = "denied"
	case 127:
		outcome = "not-found"
	case -1:
		outcome = "stopped"
	}
	if span.SetAttributes(attribute.String("shell.outcome", outcome)); status != 0 {
		span.SetStatus(codes.Error, outcome)
	}
	span.End()
}

// Begin implements interp.Observer.
func (s *Script) Begin(parent interp.Span, kind interp.Kind, name string, arguments int) interp.Span {
	mayCall := kind == interp.KindCapability || name == "cap" || name == "curl"
	if s.commands++; s.commands > maxSpans && (!mayCall || s.commands-s.dropped > 100*maxSpans) {
		s.dropped++
		return nil
	}
	if name == "" {
		name = "<withheld>"
	}
	under := s.span
	if c, ok := parent.(command); ok {
		under = c.span
	}
	_, span := s.tracer.Start(trace.ContextWithSpan(context.Background(), under), "shell.command", trace.WithAttributes(
		attribute.String("shell.command.name", name), attribute.String("shell.command.kind", string(kind)), attribute.Int("shell.command.arguments", arguments)))
	span.AddEvent("shell.command.started")
	return command{span}
}

type command struct{ span trace.Span }

func (c command) End(status int) {
	if status >= 0 {
		c.span.SetAttributes(attribute.Int("shell.exit_code", status))
	}
	c.span.AddEvent("shell.command.completed")
	conclude(c.span, status)
}

// Enter makes the command's span the parent of what a capability records.
func (c command) Enter(ctx context.Context, capability string) context.Context {
	c.span.SetAttributes(attribute.String("shell.capability", capability))
	return trace.ContextWithSpan(ctx, c.span)
}
