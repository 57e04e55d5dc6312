package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"

	"github.com/whelk-sh/whelk/internal/otlp"
)

func otlpSetting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

// exportTraces sends spans over OTLP/HTTP if the standard variables name an endpoint.
func exportTraces(ctx context.Context, s *sandbox) error {
	if otlpSetting("ENDPOINT") == "" || os.Getenv("OTEL_TRACES_EXPORTER") == "none" || os.Getenv("OTEL_SDK_DISABLED") == "true" {
		return nil
	}
	if protocol := otlpSetting("PROTOCOL"); protocol == "grpc" {
		fmt.Fprintln(os.Stderr, "whelk: OTLP over grpc is not supported, so no span is sent; use http/protobuf")
		return nil
	}
	exporter := &otlp.Exporter{
		URL:    cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), strings.TrimSuffix(otlpSetting("ENDPOINT"), "/")+"/v1/traces"),
		Header: make(http.Header),
	}
	for setting := range strings.SplitSeq(otlpSetting("HEADERS"), ",") {
		name, encoded, ok := strings.Cut(setting, "=")
		if value, err := url.PathUnescape(encoded); ok && err == nil {
			exporter.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "whelk")), resource.WithFromEnv())
	if err != nil {
		return err
	}
	provider := trace.NewTracerProvider(trace.WithBatcher(exporter), trace.WithResource(service))
	s.config.TracerProvider, s.closers = provider, append(s.closers, flusher{provider})
	return nil
}

type flusher struct{ provider *trace.TracerProvider }

func (f flusher) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	return f.provider.Shutdown(ctx)
}
