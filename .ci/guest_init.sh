#!/bin/busybox sh
# shellcheck shell=dash
# The first process of the guest that debian_kernel.sh boots.
/bin/busybox --install -s /bin
mount -t proc none /proc
mount -t sysfs none /sys
mount -t devtmpfs none /dev
mkdir /dev/shm
mount -t tmpfs none /dev/shm
chmod 1777 /tmp # a mount would hide a checkout that lies there
ip link set lo up

# shellcheck source=/dev/null
. /settings
export PATH=/bin BULKHEAD_GUEST=1 BULKHEAD_SOURCE BULKHEAD_BUILD="$BULKHEAD_SOURCE/build"
tests="'$BULKHEAD_BUILD/tests/test-runtime' --report_level=short --color_output=no --catch_system_errors=no"
echo "guest: Linux $(uname -r)"
cd /tmp &&
  su -p user -c "$tests --run_test='$SUITES'" >/log 2>&1 &&
  sh -c "$tests --run_test='sandbox_systems/under_root_*'" >>/log 2>&1
status=$?
cat /log

# Here nothing may be left out for want of a part of the kernel.
[ $status = 0 ] && ! grep '^skipped: ' /log | grep -qv 'it needs root' && echo 'guest: all passed'
poweroff -f
