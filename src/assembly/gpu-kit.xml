<?xml version="1.0" encoding="UTF-8"?>
<!-- For scripts/gpu-check. Needs no Java, and takes the GPU host's libtorch. -->
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>${platform}-gpu-kit</id>
  <componentDescriptors>
    <componentDescriptor>parts/program.xml</componentDescriptor>
    <componentDescriptor>parts/runtime.xml</componentDescriptor>
    <componentDescriptor>parts/gpu-check.xml</componentDescriptor>
  </componentDescriptors>
</assembly>
