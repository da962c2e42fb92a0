package worker

import (
	"fmt"
	"io"
	"time"

	"github.com/rs/zerolog"
)

// LogOptions say what is logged. No level logs a value from the data.
type LogOptions struct {
	// Level is debug, info, warn or error.
	Level string `yaml:"level"`
	// Format is json or text. By default a terminal gets text.
	Format string `yaml:"format"`
}

// Logger writes to w.
func (o LogOptions) Logger(w io.Writer, terminal bool) (zerolog.Logger, error) {
	level, err := zerolog.ParseLevel(o.Level)
	if err != nil || o.Level == "" {
		return zerolog.Nop(), &ConfigError{fmt.Errorf("log.level must be debug, info, warn or error, not %q", o.Level)}
	}
	switch {
	case o.Format == "text", o.Format == "" && terminal:
		w = zerolog.ConsoleWriter{Out: w, TimeFormat: time.TimeOnly, NoColor: !terminal}
	case o.Format != "json" && o.Format != "":
		return zerolog.Nop(), &ConfigError{fmt.Errorf("log.format must be json or text, not %q", o.Format)}
	}
	return zerolog.New(w).Level(level).With().Timestamp().Logger(), nil
}
