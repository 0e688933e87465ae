package election

import (
	"errors"
	"time"

	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/component-base/config"
)

// Validate refuses the settings that client-go refuses and no others, in the words of the flags.
func Validate(c config.LeaderElectionConfiguration) error {
	if !c.LeaderElect {
		return nil
	}
	var errs []error
	require := func(ok bool, message string) {
		if !ok {
			errs = append(errs, errors.New(message))
		}
	}
	lease, renew, retry := c.LeaseDuration.Duration, c.RenewDeadline.Duration, c.RetryPeriod.Duration
	require(c.ResourceLock == resourcelock.LeasesResourceLock, "--leader-elect-resource-lock must be leases")
	require(c.ResourceName != "" && c.ResourceNamespace != "",
		"--leader-elect-resource-name and -namespace must not be empty")
	require(lease > renew, "--leader-elect-lease-duration must be longer than --leader-elect-renew-deadline")
	require(renew > time.Duration(leaderelection.JitterFactor*float64(retry)),
		"--leader-elect-renew-deadline must be longer than 1.2 times --leader-elect-retry-period")
	require(retry > 0, "--leader-elect-retry-period must be above 0")
	return errors.Join(errs...)
}

// maxRenewalAge is how long a renewal lets requests out, counted from when it was sent.
//
// That is the renew deadline, unless the deadline is so close to the retry period
// that the round trips of two ordinary renewals would hold a healthy leader up.
func maxRenewalAge(c config.LeaderElectionConfiguration) time.Duration {
	const roundTrips = time.Second
	return max(c.RenewDeadline.Duration, c.RetryPeriod.Duration+roundTrips)
}

// storedDuration is the duration to write in the Lease, which is how long standbys wait.
//
// A Lease stores whole seconds and client-go would round down, perhaps to less than
// maxRenewalAge, so we round up.
// A standby also compares renewal times in whole seconds. It can thus
// miss a renewal that came up to a second after the last that it saw, and must wait that much longer.
func storedDuration(c config.LeaderElectionConfiguration) time.Duration {
	needed := max(c.LeaseDuration.Duration, maxRenewalAge(c)+time.Second)
	return (needed + time.Second - 1).Truncate(time.Second)
}
