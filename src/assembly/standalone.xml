<?xml version="1.0" encoding="UTF-8"?>
<!-- Needs no Java. -->
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>${platform}-standalone</id>
  <componentDescriptors>
    <componentDescriptor>parts/program.xml</componentDescriptor>
    <componentDescriptor>parts/libtorch.xml</componentDescriptor>
    <componentDescriptor>parts/runtime.xml</componentDescriptor>
  </componentDescriptors>
</assembly>
