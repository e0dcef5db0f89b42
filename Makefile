# `make demo` and `make test` install what they need. Where they cannot, they say what to install.

NODE_TOOLS := dashboard/node_modules/.bin
WEB_CODE := dashboard/src tests/browser '!**/api-types.ts' '!**/*.json'
PLAYWRIGHT := cd tests/browser && npx playwright test

.PHONY: demo test lint build-needs test-needs

demo: build-needs
	cargo run --release --locked -- demo

test: lint test-needs
	cargo test --workspace --locked
	$(PLAYWRIGHT)

lint: build-needs dashboard/node_modules/.package-lock.json
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	cargo clippy --no-default-features --locked -- -D warnings
	$(NODE_TOOLS)/oxfmt --check $(WEB_CODE)
	$(NODE_TOOLS)/oxlint --deny-warnings dashboard tests
	$(NODE_TOOLS)/tsc --strict --project dashboard

build-needs:
	@.ci/need cc build-essential "a C compiler"
	@.ci/need pcap-config libpcap-dev "libpcap's headers"

test-needs: tests/browser/node_modules/.package-lock.json
	@.ci/need promtool prometheus "Prometheus's promtool"
	@.ci/need git git "Git"
	@[ -n "$$CHROMIUM" ] || .ci/need chromium chromium "Chromium (or set CHROMIUM to a browser's path)"

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci --no-audit --no-fund
