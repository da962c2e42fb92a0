package notify

import "context"

// Reach connects to the mail server and logs in as a delivery would, and sends nothing.
func (s SMTP) Reach(ctx context.Context) error {
	server, err := s.client()
	if err != nil {
		return err
	}
	if err := server.DialWithContext(ctx); err != nil {
		return err
	}
	return server.Close()
}
