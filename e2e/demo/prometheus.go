package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// prometheus is a server on loopback, set up from deploy/monitoring.
type prometheus struct {
	binary  string
	source  string // deploy/monitoring
	dir     string // removed by stop
	address string
	server  *exec.Cmd
}

func newPrometheus(ctx context.Context, binary string) (p *prometheus, err error) {
	p = &prometheus{}
	if p.binary, err = exec.LookPath(binary); err != nil {
		return nil, fmt.Errorf("-prometheus: %w", err)
	}
	goMod, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return nil, fmt.Errorf("finding the repository: %w", err)
	}
	p.source = filepath.Join(filepath.Dir(string(goMod)), "deploy", "monitoring")
	p.dir, err = os.MkdirTemp("", "gce-reconciler-prometheus-")
	return p, err
}

func (p *prometheus) start(ctx context.Context, config string) (err error) {
	if p.address, err = freeAddress(); err != nil {
		return err
	}
	log, err := os.Create(p.path("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	server := exec.CommandContext(ctx, p.binary, "--config.file="+config, "--storage.tsdb.path="+p.path("data"), "--web.listen-address="+p.address)
	// An empty environment keeps it from the user's proxies.
	server.Env, server.Stdout, server.Stderr = []string{}, log, log
	if err := server.Start(); err != nil {
		return err
	}
	p.server = server
	return nil
}

func (p *prometheus) stop() error {
	if p.server != nil {
		_ = p.server.Process.Kill() // It may have ended already.
		_ = p.server.Wait()
	}
	return os.RemoveAll(p.dir)
}

func (p *prometheus) path(name string) string { return filepath.Join(p.dir, name) }

// explain adds the server's log to an error.
func (p *prometheus) explain(err error) error {
	log, unreadable := os.ReadFile(p.path("log"))
	return errors.Join(fmt.Errorf("%w\n\nPrometheus logged:\n%s", err, log), unreadable)
}

// answer holds what we read of the replies to "query", "rules" and "alerts".
type answer struct {
	Error string
	Data  struct {
		Result []json.RawMessage
		Groups []struct {
			Rules []struct{ Name, Health, State, LastError string }
		}
		Alerts []struct {
			State               string
			Labels, Annotations map[string]string
		}
	}
}

func (p *prometheus) ask(ctx context.Context, endpoint string, values url.Values) (a answer, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.address+"/api/v1/"+endpoint+"?"+values.Encode(), nil)
	if err != nil {
		return a, err
	}
	response, err := (&http.Client{Timeout: 30 * time.Second}).Do(request)
	if err != nil {
		return a, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&a); err != nil || response.StatusCode != http.StatusOK {
		return a, errors.Join(fmt.Errorf("HTTP %s: %s", response.Status, a.Error), err)
	}
	return a, nil
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	return listener.Addr().String(), nil
}
