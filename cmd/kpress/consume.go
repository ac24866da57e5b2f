package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/adapter/franz"
	"github.com/kpress-go/kpress/codec"
)

type consumeFlags struct {
	connection
	topicFlags
	from       string
	group      string
	maxRecords int
	exitAtEnd  bool
	json       bool
}

func newConsumeCommand() *cobra.Command {
	var f consumeFlags
	cmd := &cobra.Command{
		Use:   "consume --topic TOPIC",
		Short: "Print a topic's records",
		Long: `Print each record's value on a line of its own, from the start of the topic,
and wait for more until Ctrl-C. Values are written byte for byte, except that a
terminal gets control characters quoted. Use --json for values that hold line
ends or are not text.

No group is joined and no offset is committed without --group, even if the
file sets group.id.`,
		Example: `  kpress consume --brokers localhost:9092 --topic events --exit-at-end > events.jsonl
  kpress consume --config client.properties --topic orders --from -10 --json`,
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	f.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.topic, "topic", "", "`TOPIC` to read")
	flags.Int32Var(&f.partition, "partition", 0, "read only partition `N`")
	flags.StringVar(&f.from, "from", "start", "`WHERE` to begin in each partition: start, end, an offset, or -N for N before the end")
	flags.StringVar(&f.group, "group", "", "read as a member of `GROUP`, from its offsets, and commit what is printed")
	flags.IntVarP(&f.maxRecords, "max-records", "n", 0, "exit after `N` records")
	flags.BoolVarP(&f.exitAtEnd, "exit-at-end", "e", false, "exit after the records that the topic holds now")
	flags.StringVar(&f.keySeparator, "key-separator", "", "print each key and `TEXT` before the value; \\t is a tab")
	flags.StringVar(&f.nullMarker, "null-marker", "null", "print a null key or value as `TEXT`")
	flags.BoolVar(&f.json, "json", false, "print each record as a JSON object, with its position, time and headers")
	cobra.CheckErr(cmd.MarkFlagRequired("topic"))
	cmd.MarkFlagsMutuallyExclusive("group", "partition")
	cmd.MarkFlagsMutuallyExclusive("group", "exit-at-end")
	cmd.MarkFlagsMutuallyExclusive("json", "key-separator")
	return cmd
}

// A startPoint is where to begin: an offset, or a distance from the end.
type startPoint struct {
	offset  int64
	fromEnd bool
}

func (f *consumeFlags) startPoint() (startPoint, error) {
	n, err := strconv.ParseInt(f.from, 10, 64)
	switch {
	case f.from == "start" || f.from == "end":
		return startPoint{fromEnd: f.from == "end"}, nil
	case err != nil:
		return startPoint{}, usagef("--from %q is not start, end or a whole number", f.from)
	case f.group != "":
		return startPoint{}, usagef("with --group, --from is start or end, for partitions with no committed offset")
	default:
		return startPoint{n, n < 0}, nil
	}
}

func (f *consumeFlags) run(cmd *cobra.Command, _ []string) error {
	given := cmd.Flags().Changed
	if err := f.check(cmd); err != nil {
		return err
	}
	from, err := f.startPoint()
	switch {
	case err != nil:
		return err
	case given("max-records") && f.maxRecords < 1:
		return usagef("--max-records must be at least 1")
	case given("group") && f.group == "":
		return usagef("--group is empty")
	}
	overrides := map[string]string{}
	if f.group == "" || given("from") {
		overrides["auto.offset.reset"] = "earliest"
		if f.group != "" && from.fromEnd {
			overrides["auto.offset.reset"] = "latest"
		}
	}
	cfg, err := f.load(cmd, overrides)
	if err != nil {
		return err
	}
	status := newStatusLine(cmd.ErrOrStderr())
	codecs, err := cfg.Codecs(codec.WithLogger(status.logger()))
	if err != nil {
		return err
	}

	opts := slices.Concat([]kgo.Opt{
		kgo.KeepControlRecords(), // to tell when a partition that ends in one has been read
		kgo.AlwaysRetryEOF(),     // connect rules out the misconfiguration that a hang-up may mean
		// franz-go's 5 s for each of these would delay the first records.
		kgo.MetadataMinAge(250 * time.Millisecond),
		kgo.FetchMaxWait(500 * time.Millisecond),
	}, cfg.ConsumerOpts(), franz.Opts(codecs))
	if f.group != "" {
		opts = append(opts, kgo.ConsumerGroup(f.group), kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll())
	}
	ctx := cmd.Context()
	client, err := connect(ctx, cfg, opts...)
	if err != nil {
		return err
	}
	defer client.CloseAllowingRebalance()

	job := &consumeJob{flags: f, client: client, printer: newRecordPrinter(cmd.OutOrStdout(), f), status: status}
	if job.unread, err = listSpans(ctx, client, f.topic, from); err != nil {
		return err
	}
	if given("partition") {
		if err := job.unread.keepOnly(f.partition); err != nil {
			return err
		}
	}
	if f.group != "" {
		client.AddConsumeTopics(f.topic)
	} else {
		client.AddConsumePartitions(job.unread.offsets())
	}

	err = job.run(ctx)
	status.println(fmt.Sprintf("consumed %s from %s", count(job.printed, "record"), printable(f.topic)))
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) && !f.exitAtEnd && f.maxRecords == 0 {
		return nil // Ctrl-C is the only way to end it
	}
	return err
}

// A consumeJob is one run of consume.
type consumeJob struct {
	flags   *consumeFlags
	client  *kgo.Client
	printer *recordPrinter
	status  *statusLine
	unread  *spans // kept up only for --exit-at-end
	printed int
}

func (j *consumeJob) full() bool { return j.flags.maxRecords > 0 && j.printed == j.flags.maxRecords }

func (j *consumeJob) run(ctx context.Context) error {
	for !j.full() && (!j.flags.exitAtEnd || !j.unread.empty()) {
		const idle = time.Second
		pollCtx, cancel := context.WithTimeout(ctx, idle)
		fetches := j.client.PollFetches(pollCtx)
		cancel()
		if err := j.print(ctx, fetches); err != nil {
			return err
		}
		j.client.AllowRebalance()
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := j.fetchError(fetches); err != nil {
			return err
		}
		if j.flags.exitAtEnd && fetches.Empty() {
			if err := j.unread.skipGaps(ctx, j.client); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *consumeJob) print(ctx context.Context, fetches kgo.Fetches) error {
	var handled []*kgo.Record
	for r := range fetches.RecordsAll() {
		if j.full() {
			break
		}
		if j.flags.exitAtEnd && !j.unread.advance(r) {
			continue
		}
		if j.flags.group != "" {
			handled = append(handled, r)
		}
		if !r.Attrs.IsControl() {
			j.printer.print(r)
			j.printed++
		}
	}
	if err := j.printer.flush(); err != nil || handled == nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), connectTimeout)
	defer cancel()
	if err := j.client.CommitRecords(ctx, handled...); err != nil {
		return fmt.Errorf("committing offsets for group %s: %w", printable(j.flags.group), err)
	}
	return nil
}

func (j *consumeJob) fetchError(fetches kgo.Fetches) error {
	for _, e := range fetches.Errors() {
		switch {
		case errors.Is(e.Err, context.DeadlineExceeded):
		case errors.As(e.Err, new(*kgo.ErrDataLoss)):
			j.status.println("kpress: warning: " + e.Err.Error())
		case e.Topic == "":
			return e.Err
		default:
			return fmt.Errorf("reading %s[%d]: %w", e.Topic, e.Partition, e.Err)
		}
	}
	return nil
}
