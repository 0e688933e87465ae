package reference

// A test holds this table to the keys that gceconf parses.
var configKeys = []struct{ key, meaning string }{
	{"project-id", "The project of the VMs, as an ID or a number."},
	{"network-project-id", "The host project of a Shared VPC."},
	{"local-zone", "Any zone of the cluster's region."},
	{"network-name", "The network's name or URL."},
	{"subnetwork-name", "The default subnet of internal load balancers."},
	{"node-tags", "The target tags of firewall rules, one to a line."},
	{"node-instance-prefix", "How the cluster's VM names start. VMs with other names are still found."},
	{"external-instance-groups-prefix", "How the names of your own load-balanced instance groups start."},
	{"firewall-rules-management", "With `Disabled`, firewall rules are neither read nor written."},
	{"stack-type", "With `IPV6`, a Node's IPv6 addresses are listed first."},
	{"api-endpoint", "The Compute API's URL, which ends in `/compute/v1`, if it is not Google's usual one."},
	{"token-url",
		"Without it, tokens come from the file in `GOOGLE_APPLICATION_CREDENTIALS`, or else from the VM's " +
			"account. `nil` selects Application Default Credentials. A URL must answer with JSON that has " +
			"`accessToken` and `expireTime`."},
	{"token-body", "What is posted to that URL, along with the VM's token."},
	{"alpha-features",
		"Features, one to a line. `SkipIGsManagement` leaves instance groups unwritten. `ILBSubsets` " +
			"leaves new internal Services to ingress-gce, unless `--lb-backend-services` is set."},
}

func (p *page) configKeys() {
	p.paragraph("## gce.conf")
	p.paragraph("These keys go in the `[global]` section, or under the chart's `cloudConfig`. The syntax is Git's. " +
		"The file is read once, and may have up to 64 KiB. An unknown key is a warning, and most bad values " +
		"stop start-up.")
	p.paragraph("The metadata server supplies the project, zone and network if they are left out. It is never called " +
		"if you give all three, and set `token-url = nil` with a credentials file.")
	p.table("Key", "Meaning")
	for _, k := range configKeys {
		p.row(code(k.key), k.meaning)
	}
	p.paragraph(code("multizone", "regional", "secondary-range-name") + " and `container-api-endpoint` have no effect.")
}
