package mskiam_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/kpress-go/kpress/cmd/kpress/internal/mskiam"
	"github.com/kpress-go/kpress/config"
)

// These tests only build the login message, with made-up keys. They send it nowhere.

// signature is Signature Version 4 for a presigned GET, from AWS's description.
func signature(secret, host, path, payloadHash string, query url.Values) string {
	mac := func(key []byte, text string) []byte {
		h := hmac.New(sha256.New, key)
		h.Write([]byte(text))
		return h.Sum(nil)
	}
	request := strings.Join([]string{"GET", path, strings.ReplaceAll(query.Encode(), "+", "%20"), "host:" + host, "", "host", payloadHash}, "\n")
	_, scope, _ := strings.Cut(query.Get("X-Amz-Credential"), "/")
	key := []byte("AWS4" + secret)
	for part := range strings.SplitSeq(scope, "/") {
		key = mac(key, part)
	}
	return fmt.Sprintf("%x", mac(key, fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", query.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(request)))))
}

// The worked example in Amazon S3's guide to presigned URLs shows that the
// check above is right. Its keys are the guide's placeholders.
func TestTheCheckMatchesThePublishedExample(t *testing.T) {
	got := signature("wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", "examplebucket.s3.amazonaws.com", "/test.txt", "UNSIGNED-PAYLOAD", url.Values{
		"X-Amz-Algorithm": {"AWS4-HMAC-SHA256"}, "X-Amz-Credential": {"AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request"},
		"X-Amz-Date": {"20130524T000000Z"}, "X-Amz-Expires": {"86400"}, "X-Amz-SignedHeaders": {"host"},
	})
	if want := "aeeed9bbccd4d02ee5c0109b86d86835f995330da4c265957d157751f604d404"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

const (
	iamFile = `sasl.mechanism=AWS_MSK_IAM
		sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler
		sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required `
	oauthFile = `sasl.mechanism=OAUTHBEARER
		sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler
		sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler
		sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required `
)

// isolate replaces every source of credentials, so that a developer's own are never read.
func isolate(t *testing.T, env map[string]string) {
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE"} {
		t.Setenv(name, env[name])
	}
	t.Setenv("AWS_REGION", "eu-west-1")
	for variable, text := range map[string]string{
		"AWS_SHARED_CREDENTIALS_FILE": "\ufeff[default]\r\naws_access_key_id = DEFAULT\r\naws_secret_access_key = default/secret # old\r\n" +
			"[ work ]\n#aws_session_token=no\naws_access_key_id=WORK\naws_secret_access_key=work/secret\n[role]\naws_access_key_id=R\naws_secret_access_key=r/secret\n",
		"AWS_CONFIG_FILE": "[profile other]\naws_access_key_id=OTHER\naws_secret_access_key=other/secret\n[profile role]\nrole_arn=arn\n",
	} {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		t.Setenv(variable, path)
	}
}

func load(file string) (*config.Config, error) {
	return config.Parse([]byte("security.protocol=SASL_SSL\n"+file), append(mskiam.Options(), config.WithEnv(nil))...)
}

func TestLoginIsSigned(t *testing.T) {
	keys := map[string]string{"AWS_ACCESS_KEY_ID": "ENV", "AWS_SECRET_ACCESS_KEY": "env/secret", "AWS_SESSION_TOKEN": "a+b/c= d"}
	for _, tc := range []struct {
		file      string
		env       map[string]string
		id, token string
	}{
		{iamFile + ";", keys, "ENV", "a+b/c= d"},
		{oauthFile + ";", keys, "ENV", "a+b/c= d"},
		{iamFile + `awsProfileName="work";`, keys, "WORK", ""},
		{iamFile + ";", nil, "DEFAULT", ""},
		{iamFile + ";", map[string]string{"AWS_PROFILE": "other"}, "OTHER", ""},
	} {
		isolate(t, tc.env)
		cfg, err := load(tc.file)
		if err != nil || cfg.Warnings() != nil {
			t.Fatalf("%s: %v", tc.file, err)
		}
		client, err := kgo.NewClient(append(cfg.ClientOpts(), kgo.DisableClientMetrics())...)
		if err != nil {
			t.Fatal(err)
		}
		mechanisms, _ := client.OptValue(kgo.SASL).([]sasl.Mechanism)
		client.Close()
		_, message, err := mechanisms[0].Authenticate(t.Context(), "localhost:9098")
		var got map[string]string
		if err != nil || json.Unmarshal(message, &got) != nil {
			t.Fatalf("got %q and %v", message, err)
		}

		date := got["x-amz-date"]
		query := url.Values{
			"Action": {"kafka-cluster:Connect"}, "X-Amz-Algorithm": {"AWS4-HMAC-SHA256"}, "X-Amz-Date": {date},
			"X-Amz-Credential": {tc.id + "/" + date[:8] + "/eu-west-1/kafka-cluster/aws4_request"},
			"X-Amz-Expires":    {"900"}, "X-Amz-SignedHeaders": {"host"},
		}
		if tc.token != "" {
			query.Set("X-Amz-Security-Token", tc.token)
		}
		want := map[string]string{
			"version": "2020_10_22", "host": "localhost", "user-agent": "kpress",
			"x-amz-signature": signature(strings.ToLower(tc.id)+"/secret", "localhost", "/", fmt.Sprintf("%x", sha256.Sum256(nil)), query),
		}
		for name := range query {
			want[strings.ToLower(name)] = query.Get(name)
		}
		if mechanisms[0].Name() != "AWS_MSK_IAM" || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s sent\n%v, want\n%v", mechanisms[0].Name(), got, want)
		}
	}
}

func TestWhatCannotBeHonoured(t *testing.T) {
	isolate(t, nil)
	for file, want := range map[string]string{
		iamFile + `awsProfileName="missing";`: `no AWS keys for profile "missing"`,
		iamFile + `awsProfileName="role";`:    "export-credentials",
		iamFile + `awsRoleArn="arn";`:         "cannot assume awsRoleArn",
		"sasl.mechanism=OAUTHBEARER":          "sasl.oauthbearer.token.endpoint.url", // not MSK's, so left to package config
	} {
		if _, err := load(file); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "/secret") {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}
