// Package logging writes the process's log, and client-go's, as JSON lines.
package logging

import (
	"flag"
	"io"
	"math"
	"strconv"

	"github.com/go-logr/zapr"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"
)

// DebugVerbosity follows Kubernetes, where --v=2 is usual in production and
// --v=4 means debugging.
const DebugVerbosity = 4

// New returns a logger that includes debug lines from verbosity 4.
func New(out io.Writer, verbosity int) *zap.Logger {
	if verbosity >= DebugVerbosity {
		return newLogger(out, zapcore.DebugLevel)
	}
	return newLogger(out, zapcore.InfoLevel)
}

// CaptureKlog sends what the Kubernetes libraries log, up to verbosity, to out.
// klog is global, so call this once, before they start.
func CaptureKlog(out io.Writer, verbosity int) error {
	// zapr logs V(n) at level -n.
	log := newLogger(out, zapcore.Level(-min(verbosity, math.MaxInt8))).Named("kubernetes")
	klog.SetLoggerWithOptions(zapr.NewLogger(log), klog.ContextualLogger(true))
	var flags flag.FlagSet
	klog.InitFlags(&flags)
	return flags.Set("v", strconv.Itoa(verbosity))
}

func newLogger(out io.Writer, level zapcore.Level) *zap.Logger {
	format := zap.NewProductionEncoderConfig()
	format.EncodeTime = zapcore.RFC3339NanoTimeEncoder
	format.EncodeDuration = zapcore.StringDurationEncoder
	format.EncodeLevel = func(level zapcore.Level, enc zapcore.PrimitiveArrayEncoder) {
		zapcore.LowercaseLevelEncoder(max(level, zapcore.DebugLevel), enc)
	}
	return zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(format), zapcore.Lock(zapcore.AddSync(out)), level))
}
