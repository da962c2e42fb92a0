// Package client is the Go client of the worker's HTTP API.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
)

// Client calls one worker. Any worker of a carrier gives the same answers.
type Client struct {
	// OnWait, if it is set, is called as each request is made. What it returns is called once the answer begins.
	OnWait func() (answered func())

	base  string
	token string
	http  *http.Client
}

// New returns a client for the worker at baseURL. caFile, if not empty, holds
// the certificates to trust in place of the system's.
func New(baseURL, token, caFile string) (*Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", caFile)
		}
	}
	return &Client{base: strings.TrimRight(baseURL, "/"), token: token, http: &http.Client{Transport: transport}}, nil
}

// Close drops idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// request is one call of the API.
type request struct {
	method, path string
	query        url.Values
	body         io.Reader
	contentType  string
}

func get(path string, query url.Values) request {
	return request{method: http.MethodGet, path: path, query: query}
}

func withJSON[T any](method, path string, body T) request {
	data, _ := json.Marshal(body) // The API's types always encode.
	return request{method: method, path: path, body: bytes.NewReader(data), contentType: "application/json"}
}

// put adds a query parameter, unless its value is zero.
func put[T comparable](query url.Values, name string, value T) {
	if value != *new(T) {
		query.Set(name, fmt.Sprint(value))
	}
}

// open returns a successful response, whose body the caller closes, or an [*Error].
func (c *Client) open(ctx context.Context, r request) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, c.base+r.path, r.body)
	if err != nil {
		return nil, err
	}
	req.URL.RawQuery = r.query.Encode()
	req.Header.Set("Authorization", "Bearer "+c.token)
	if r.contentType != "" {
		req.Header.Set("Content-Type", r.contentType)
	}
	answered := func() {}
	if c.OnWait != nil {
		answered = c.OnWait()
	}
	response, err := c.http.Do(req)
	answered()
	if err != nil {
		return nil, fmt.Errorf("no answer from the worker at %s: %w", c.base, errors.Unwrap(err))
	}
	if response.StatusCode < 300 {
		return response, nil
	}
	defer response.Body.Close()
	var problem struct {
		Error
		// Errors are the fields that did not fit the API's description.
		Errors []struct{ Location, Message string }
	}
	if json.NewDecoder(response.Body).Decode(&problem) != nil || problem.Detail == "" {
		problem.Detail = fmt.Sprintf("%s answered %s", c.base, response.Status)
	}
	if response.StatusCode == http.StatusRequestHeaderFieldsTooLarge {
		problem.Detail += fmt.Sprintf(": a query and its options can have %d KiB as a URL", MaxURLBytes>>10)
	}
	for _, field := range problem.Errors {
		problem.Detail += fmt.Sprintf("; %s: %s", field.Location, field.Message)
	}
	problem.Status = response.StatusCode
	return nil, &problem.Error
}

func decode[T any](ctx context.Context, c *Client, r request) (*T, error) {
	response, err := c.open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer := new(T)
	if err := json.NewDecoder(response.Body).Decode(answer); err != nil {
		return nil, fmt.Errorf("read the worker's answer: %w", err)
	}
	return answer, nil
}

// download copies a streamed answer to w. One that was cut short is an error.
func (c *Client) download(ctx context.Context, r request, w io.Writer) error {
	response, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(w, response.Body); err != nil {
		return fmt.Errorf("the output is incomplete: %w", err)
	}
	return nil
}

func withFile(u Upload, path string, query url.Values) request {
	put(query, "file", u.Name)
	return request{method: http.MethodPost, path: path, query: query, body: u.Body, contentType: "application/octet-stream"}
}
