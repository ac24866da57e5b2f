package main

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A fake broker on loopback lets any login in. Package mskiam checks the signature.
func TestMSKFileLogsIn(t *testing.T) {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "MADEUP", "AWS_SECRET_ACCESS_KEY": "made-up", "AWS_SESSION_TOKEN": "", "AWS_REGION": "eu-west-1",
	} {
		t.Setenv(name, value)
	}
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))
	defer cluster.Close()
	var login atomic.Value
	cluster.ControlKey(kmsg.SASLHandshake.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return req.ResponseKind(), nil, true
	})
	cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		login.Store(string(req.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes))
		return &kmsg.SASLAuthenticateResponse{Version: req.GetVersion(), SASLAuthBytes: []byte(`{"version":"2020_10_22"}`)}, nil, true
	})
	file := tempFile(t, "msk.properties", `security.protocol=SASL_PLAINTEXT
		sasl.mechanism=AWS_MSK_IAM
		sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;
		sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler`)
	o := runLine(t, "a record\n", "produce", "--config", file, "--brokers", cluster.ListenAddrs()[0], "--topic", "t")
	if sent, _ := login.Load().(string); o.status != 0 || !strings.Contains(sent, `"x-amz-credential":"MADEUP/`) {
		t.Errorf("got %+v after the login %s", o, sent)
	}
}
