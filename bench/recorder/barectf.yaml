%YAML 1.2
--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    $include: [stdint.yaml, stdmisc.yaml]
    native-byte-order: little-endian
    clock-types:
      counter:
        $c-type: uint64_t
    data-stream-types:
      default:
        $is-default: true
        $default-clock-type-name: counter
        # The smallest event header that serves: 21 bytes an event.
        $features:
          event-record:
            type-id-field-type: byte-packed-uint8
            timestamp-field-type: byte-packed-uint32
        event-record-types:
          alloc:
            payload-field-type:
              class: structure
              members:
                - address:
                    field-type: {$inherit: byte-packed-uint64, preferred-display-base: hex}
                - size: byte-packed-uint32
                - type: byte-packed-uint32
          store:
            payload-field-type:
              class: structure
              members:
                - source: byte-packed-uint64
                - target: byte-packed-uint64
          call:
            payload-field-type:
              class: structure
              members:
                - name: string
                - depth: byte-packed-int32
          free:
            payload-field-type:
              class: structure
              members:
                - address: byte-packed-uint64
          frame:
            payload-field-type:
              class: structure
              members:
                - start: byte-packed-uint32
                - depth: byte-packed-uint32
