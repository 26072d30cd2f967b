package dropin

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"time"
)

const (
	// csiNodeFlag is on from 1.37, where one Node without a CSINode then fails every loop.
	csiNodeFlag = "--enable-csi-node-aware-scheduling"
	// helpTimeout allows for a container with a tenth of a CPU.
	helpTimeout = 20 * time.Second
)

// defaultFlags returns the flags that go before the user's, which can thus override them.
// It reads the binary's help, since an unknown flag is fatal and no flag prints the version.
func defaultFlags(stock string) ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), helpTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, stock, "--help")
	cmd.Env = withoutSecrets(os.Environ())
	help, err := cmd.CombinedOutput()
	if bytes.Contains(help, []byte(csiNodeFlag)) {
		return []string{csiNodeFlag + "=false"}, nil
	}
	// Older releases end their help with status 2.
	if err != nil && cmd.ProcessState.ExitCode() != 2 {
		return nil, fmt.Errorf("ask the stock autoscaler whether it has %s: %w", csiNodeFlag, err)
	}
	return nil, nil
}
