package config_test

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/aws"

	"github.com/kpress-go/kpress/adapter/franz"
	"github.com/kpress-go/kpress/config"
)

func ExampleParse() {
	cfg, err := config.Parse([]byte(`
		bootstrap.servers = localhost:9092
		compression.type = ZSTD
		security.protocol = SASL_SSL
		sasl.mechanism = SCRAM-SHA-512
		sasl.username = alice
	`), config.WithEnv([]string{"KPRESS_SASL_PASSWORD=secret"}))
	if err != nil {
		panic(err)
	}
	fmt.Println(cfg.Brokers(), cfg.Compression())

	_, err = config.Parse([]byte("acks=2"))
	fmt.Println(err)
	// Output:
	// [localhost:9092] zstd
	// config: invalid setting acks (line 1): "2" is not valid; choose one of all, -1, 0, 1
}

// A plain franz-go client, set up from a file.
func Example() {
	cfg, err := config.Load("testdata/client.properties")
	if err != nil {
		panic(err)
	}
	codecs, err := cfg.Codecs()
	if err != nil {
		panic(err)
	}
	client, err := kgo.NewClient(slices.Concat(cfg.ClientOpts(), cfg.ProducerOpts(), franz.Opts(codecs))...)
	if err != nil {
		panic(err)
	}
	defer client.Close()

	fmt.Println(codecs.Producer().Type(), client.OptValue(kgo.ProducerLinger))
	// Output: gzip 20ms
}

// The file names AWS_MSK_IAM, and the program supplies it.
func ExampleWithSASL() {
	credentials := func(context.Context) (aws.Auth, error) {
		// A real program asks the AWS SDK's credentials provider here.
		return aws.Auth{AccessKey: "id", SecretKey: "secret"}, nil
	}
	iam := aws.ManagedStreamingIAM(credentials) // franz-go's pkg/sasl/aws
	cfg, err := config.Load("testdata/msk.properties", config.WithSASL(iam))
	if err != nil {
		panic(err)
	}
	fmt.Println(cfg)
	// Output: {sasl.jaas.config=[hidden], sasl.mechanism=AWS_MSK_IAM, security.protocol=SASL_SSL}
}
