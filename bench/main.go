// Command bench measures what toolgate costs per request, beside a bare reverse
// proxy, nginx and any other gateway that it is pointed at. Run it from the
// repository with "go run ./bench"; -h lists its flags.
//
// Everything runs on loopback. Each target has one core; the mock provider and
// the load share another. Every reply is checked, and so is toolgate's ledger.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"
)

// bench is one invocation: its settings, and what its sections share.
type bench struct {
	only        *regexp.Regexp
	duration    time.Duration
	runs        int
	connections int
	streams     int
	tls         bool
	postgres    string
	profiles    string
	bodies      string
	peers       []target

	dir    string // binaries, configurations and databases
	core   int    // the targets' core, or -1
	mock   *mock
	corpus *corpus
	failed bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	b := &bench{}
	only := flag.String("only", "", "run only the rows whose name matches this `regexp`")
	wide := flag.Bool("wide", false, "time every pairing and mode on many kinds of input, in place of the main tables")
	mockAddress := flag.String("mock", "127.0.0.1:0", "the mock provider's `address`; fix it so that a peer can be set up to call it")
	parent := flag.String("dir", "", "where to keep the databases, which should be a real disk (default: the temporary `folder`)")
	flag.DurationVar(&b.duration, "duration", 0, "the length of one run (default 5s, or 200ms with -wide)")
	flag.IntVar(&b.runs, "runs", 0, "how many runs each median is taken from (default 3, or 1 with -wide)")
	flag.IntVar(&b.connections, "connections", 0, "connections at once (default 32, or 4 with -wide)")
	flag.IntVar(&b.streams, "streams", 2000, "how many streams to hold open when measuring their memory")
	flag.BoolVar(&b.tls, "tls", false, "reach the provider over TLS and HTTP/2")
	flag.StringVar(&b.postgres, "postgres", "", "use the PostgreSQL database at this `URL`, which gains an organization for each row")
	flag.StringVar(&b.profiles, "profile", "", "write toolgate's CPU profile for each workload, from an extra run, to this `folder`")
	flag.StringVar(&b.bodies, "bodies", "", "with -wide, also send each NAME.json in this `folder`, with the path and headers in NAME.headers.json if present")
	flag.Func("peer", "also measure a running gateway: `name=N,url=U,pid=P[,key=K][,model=M][,header=NAME:VALUE]`; may be repeated", func(spec string) error {
		p, err := parsePeer(spec)
		b.peers = append(b.peers, p)
		return err
	})
	flag.Parse()
	if b.only, err = regexp.Compile(*only); err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	b.fillDefaults(*wide)

	if b.dir, err = os.MkdirTemp(*parent, "toolgate-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.dir, err = filepath.Abs(b.dir); err != nil {
		return err
	}
	if err := b.build(ctx); err != nil {
		return err
	}
	if b.corpus, err = loadCorpus(ctx); err != nil {
		return err
	}
	if b.mock, err = startMock(*mockAddress, b.tls); err != nil {
		return err
	}
	defer b.mock.server.Close()
	b.describe()

	sections := []func(context.Context) error{b.throughput, b.streamMemory, b.latency, b.startup, b.operator}
	if *wide {
		sections = []func(context.Context) error{b.wide}
	}
	for _, section := range sections {
		if err := section(ctx); err != nil {
			return err
		}
	}
	if b.failed {
		return errors.New("toolgate failed some rows")
	}
	return nil
}

func (b *bench) fillDefaults(wide bool) {
	duration, runs, connections := 5*time.Second, 3, 32
	if wide {
		duration, runs, connections = 200*time.Millisecond, 1, 4
	}
	if b.duration <= 0 {
		b.duration = duration
	}
	if b.runs <= 0 {
		b.runs = runs
	}
	if b.connections <= 0 {
		b.connections = connections
	}
}

func (b *bench) build(ctx context.Context) error {
	const module = "github.com/toolgate/toolgate"
	build := exec.CommandContext(ctx, "go", "build", "-o", b.dir, module+"/cmd/toolgate", module+"/bench/proxy")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("building: %w", err)
	}
	return nil
}

// describe pins this process to its core, and prints the conditions of the run.
func (b *bench) describe() {
	facts := []string{fmt.Sprintf("%s %s/%s, %d cores", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())}
	var err error
	if b.core, err = pinSelf(); err != nil {
		facts = append(facts, "not pinned: "+err.Error())
	} else {
		facts = append(facts, fmt.Sprintf("targets on core %d (start a peer with taskset -c %[1]d)", b.core))
	}
	database := "SQLite, syncing"
	if b.postgres != "" {
		database = "PostgreSQL"
	}
	facts = append(facts, database, "mock at "+b.mock.server.URL, fmt.Sprintf("%d connections, medians of %d × %v", b.connections, b.runs, b.duration))
	fmt.Println(strings.Join(facts, "; "))
}
