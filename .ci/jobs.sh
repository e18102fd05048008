# The functions behind ./dev and .ci/run. They expect the top of the source tree as the directory.
source .ci/packages.sh
source .ci/archive.sh
source .ci/builds.sh
source .ci/bench.sh
source .ci/wraps.sh
source .ci/windows.sh
source .ci/aarch64.sh
source .ci/debian_kernel.sh
source .ci/newest.sh
source .ci/node.sh
source .ci/python.sh
source .ci/windows_packages.sh
source .ci/rust.sh
source .ci/lint.sh
