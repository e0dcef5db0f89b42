name: release

on:
  push:
    tags: ["v*"]

jobs:
  build:
    strategy:
      matrix:
        os: [ubuntu-22.04, macos-14, windows-2022]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Get make and Npcap's SDK
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          choco install make --no-progress
          Invoke-WebRequest https://npcap.com/dist/npcap-sdk-1.15.zip -OutFile $env:RUNNER_TEMP\sdk.zip
          Expand-Archive $env:RUNNER_TEMP\sdk.zip $env:RUNNER_TEMP\sdk
          "LIBPCAP_LIBDIR=$env:RUNNER_TEMP\sdk\Lib\x64" >> $env:GITHUB_ENV
          "LIBPCAP_VER=1.10.0" >> $env:GITHUB_ENV
      - run: make dist
      - name: Play the demo from the archive, and replay its recording
        run: |
          mkdir unpacked && tar -xzf target/dist/*.tar.gz -C unpacked --strip-components 1 && cd unpacked
          ./dropscope demo --http off -w demo.pcapng
          ./dropscope replay demo.pcapng | grep host-stall
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: target/dist/*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ./*.tar.gz
        env:
          GH_TOKEN: ${{ github.token }}
