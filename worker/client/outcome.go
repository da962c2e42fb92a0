package client

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v4"
)

const (
	// outcomePatience is how long a worker may stay out of reach before a run's outcome is called unknown.
	outcomePatience = 3 * time.Second
	outcomePoll     = 200 * time.Millisecond
)

// LoadOutcome returns the run that a request started. If it has started none, it never will, and a failed run stands for it.
func (c *Client) LoadOutcome(ctx context.Context, requestID string) (*LoadRun, error) {
	return decode[LoadRun](ctx, c, request{method: http.MethodPost, path: "/v1/load-requests/" + url.PathEscape(requestID) + "/outcome"})
}

// startRun sends a request that starts a run, and does not take a lost answer for a failure.
func (c *Client) startRun(ctx context.Context, r request) (*LoadRun, error) {
	if !r.query.Has("request_id") {
		r.query.Set("request_id", rand.Text())
	}
	run, lost := decode[LoadRun](ctx, c, r)
	if !inDoubt(lost) {
		return run, lost
	}
	run, err := c.awaitOutcome(ctx, r.query.Get("request_id"))
	if err != nil {
		return nil, unknownOutcome(lost)
	}
	if run.State == LoadFailed {
		failure := Unavailable("%v: %s (run %d; nothing was loaded)", lost, run.Error, run.ID)
		failure.Run = run.ID
		return nil, failure
	}
	return run, nil
}

// awaitOutcome returns a request's run once it has ended. If ctx ends first, it stops the run.
func (c *Client) awaitOutcome(ctx context.Context, requestID string) (*LoadRun, error) {
	for {
		run, err := c.lookUpOutcome(ctx, requestID)
		if err != nil || run.State != LoadRunning {
			return run, err
		}
		time.Sleep(outcomePoll)
	}
}

func (c *Client) lookUpOutcome(caller context.Context, requestID string) (*LoadRun, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(caller), outcomePatience)
	defer cancel()
	return backoff.RetryWithData(func() (*LoadRun, error) {
		run, err := c.LoadOutcome(ctx, requestID)
		if err == nil && run.State == LoadRunning && caller.Err() != nil {
			return c.StopLoad(ctx, run.ID)
		}
		return run, err
	}, backoff.WithContext(backoff.NewConstantBackOff(outcomePoll), ctx))
}

// inDoubt reports an error after which the worker may still have done what was asked. A proxy's error has no code.
func inDoubt(err error) bool {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code == CodeOutcomeUnknown || refusal.Code == "" && refusal.Status >= http.StatusInternalServerError
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return false
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return err != nil && !untrusted
}

func unknownOutcome(lost error) error {
	unknown := OutcomeUnknown("the outcome is unknown, so see `datacall loads` before you try again")
	return fmt.Errorf("%w: %w", unknown, lost)
}

// changing is for the answer to work that goes on without its request.
func changing[T any](answer *T, err error) (*T, error) {
	if inDoubt(err) {
		return nil, unknownOutcome(err)
	}
	return answer, err
}
