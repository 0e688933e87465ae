package harness

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A Link is one replica's network path to the API server.
type Link struct {
	listener  net.Listener
	apiServer string
	cut       atomic.Bool
	// heldUntil is when replies flow again, in Unix nanoseconds.
	heldUntil atomic.Int64
}

// NewLink relays TCP to the API server until the Env stops.
func (e *Env) NewLink() (*Link, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return nil, err
	}
	l := &Link{listener: listener, apiServer: strings.Trim(strings.TrimPrefix(e.config.Host, "https://"), "/")}
	e.onStop(func(context.Context) error { return listener.Close() })
	go l.serve()
	return l, nil
}

// Arg is the argument that makes a replica use the Link.
func (l *Link) Arg() string { return "--master=https://" + l.listener.Addr().String() }

// Cut loses all that either end sends from now on, and tells neither.
func (l *Link) Cut() { l.cut.Store(true) }

// HoldReplies lets requests through, but for a while nothing comes back.
func (l *Link) HoldReplies(d time.Duration) { l.heldUntil.Store(time.Now().Add(d).UnixNano()) }

func (l *Link) serve() {
	for {
		replica, err := l.listener.Accept()
		if err != nil {
			return
		}
		go l.relay(replica)
	}
}

// relay hangs up on either end when the other does, as a load balancer would.
func (l *Link) relay(replica net.Conn) {
	defer replica.Close()
	server, err := net.Dial("tcp", l.apiServer)
	if err != nil {
		return
	}
	var directions sync.WaitGroup
	directions.Go(func() {
		defer server.Close()
		_, _ = io.Copy(lossyWriter{link: l, to: server}, replica)
	})
	_, _ = io.Copy(lossyWriter{link: l, to: replica, replies: true}, server)
	if !l.cut.Load() {
		replica.Close()
	}
	directions.Wait()
}

type lossyWriter struct {
	link    *Link
	to      io.Writer
	replies bool
}

func (w lossyWriter) Write(p []byte) (int, error) {
	if w.replies {
		time.Sleep(time.Until(time.Unix(0, w.link.heldUntil.Load())))
	}
	if w.link.cut.Load() {
		return len(p), nil
	}
	return w.to.Write(p)
}
