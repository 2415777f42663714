package main

import (
	"errors"
	"log/slog"
)

const (
	textLogs = "text"
	jsonLogs = "json"
)

func parseLogFormat(text string) (string, error) {
	if text != textLogs && text != jsonLogs {
		return "", errors.New("use text or json")
	}
	return text, nil
}

func (a *app) logger() *slog.Logger {
	secrets, plain := a.secrets(), a.logFormat != jsonLogs
	options := &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey && plain && isTerminal(a.stderr) {
			return slog.Attr{}
		}
		switch value := attr.Value.Any().(type) {
		case string:
			attr.Value = slog.StringValue(secrets.Text(value))
		case error:
			attr.Value = slog.StringValue(secrets.Text(value.Error()))
		}
		return attr
	}}
	if a.quiet {
		options.Level = slog.LevelError
	}
	if plain {
		return slog.New(slog.NewTextHandler(a.stderr, options))
	}
	return slog.New(slog.NewJSONHandler(a.stderr, options))
}
