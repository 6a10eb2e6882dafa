package dev.zdoctor.architecture.family;

import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Undescribed;
import java.util.Locale;
import java.util.Optional;

/**
 * The {@code model_type}s that have a family. A switch picks it, since a table of method references
 * would link every family at every start.
 */
public enum ModelType {
  BART,
  BERT,
  BLIP_2("blip-2"),
  BLOOM,
  CLIP,
  CLIP_TEXT_MODEL,
  CLIP_VISION_MODEL,
  COHERE,
  DEBERTA_V2("deberta-v2"),
  DEEPSEEK_V3,
  FALCON,
  GEMMA,
  GEMMA2,
  GEMMA3,
  GEMMA3_TEXT,
  GLM4,
  GPT2,
  GPT_BIGCODE,
  GPT_NEOX,
  GPT_OSS,
  GPTJ,
  GRANITE,
  LLAMA,
  LLAVA,
  LLAVA_NEXT,
  MAMBA,
  MISTRAL,
  MIXTRAL,
  MODERNBERT,
  OLMO,
  OLMO2,
  OPT,
  PHI,
  PHI3,
  QWEN2,
  QWEN2_5_VL,
  QWEN2_MOE,
  QWEN2_VL,
  QWEN3,
  QWEN3_5,
  QWEN3_5_MOE,
  QWEN3_5_MOE_TEXT,
  QWEN3_5_TEXT,
  QWEN3_MOE,
  QWEN3_NEXT,
  QWEN3_VL,
  ROBERTA,
  SAM,
  SIGLIP,
  SIGLIP_TEXT_MODEL,
  SIGLIP_VISION_MODEL,
  STARCODER2,
  T5,
  VIT,
  WHISPER;

  private final String id;

  ModelType() {
    this.id = name().toLowerCase(Locale.ROOT);
  }

  ModelType(String id) {
    this.id = id;
  }

  public static Optional<Family> familyOf(String id) {
    for (ModelType type : values()) {
      if (type.id.equals(id)) {
        return Optional.of(type.family());
      }
    }
    return Optional.empty();
  }

  /** The family of a nested config, which may leave its type unsaid. */
  static Family nested(Settings section, ModelType usual) {
    String id = section.text("model_type");
    return id.isEmpty()
        ? usual.family()
        : familyOf(id)
            .orElseThrow(
                () ->
                    new Undescribed(
                        "it holds a model of type " + id + ", which zdoctor does not know"));
  }

  /** As {@code config.json} spells it. */
  public String id() {
    return id;
  }

  public Family family() {
    return switch (this) {
      case BART -> Bart.bart();
      case BERT -> Bert.bert();
      case BLIP_2 -> Blip2.family();
      case BLOOM -> NeoX.bloom();
      case CLIP -> Clip.clip();
      case CLIP_TEXT_MODEL -> Clip.clipText();
      case CLIP_VISION_MODEL -> Clip.clipVision();
      case COHERE -> Dense.cohere();
      case DEBERTA_V2 -> Deberta.family();
      case DEEPSEEK_V3 -> Mixtures.deepseekV3();
      case FALCON -> NeoX.falcon();
      case GEMMA -> Gemma.gemma();
      case GEMMA2 -> Gemma.gemma2();
      case GEMMA3 -> Llava.gemma3();
      case GEMMA3_TEXT -> Gemma.gemma3Text();
      case GLM4 -> Dense.glm4();
      case GPT2 -> Gpt.gpt2();
      case GPT_BIGCODE -> Gpt.bigCode();
      case GPT_NEOX -> NeoX.neoX();
      case GPT_OSS -> Mixtures.gptOss();
      case GPTJ -> Gpt.gptJ();
      case GRANITE -> Llama.granite();
      case LLAMA -> Llama.llama();
      case LLAVA -> Llava.llava();
      case LLAVA_NEXT -> Llava.llavaNext();
      case MAMBA -> Mamba.family();
      case MISTRAL -> Llama.mistral();
      case MIXTRAL -> Mixtures.mixtral();
      case MODERNBERT -> ModernBert.family();
      case OLMO -> Dense.olmo();
      case OLMO2 -> Dense.olmo2();
      case OPT -> Opt.family();
      case PHI -> Dense.phi();
      case PHI3 -> Dense.phi3();
      case QWEN2 -> Qwen.qwen2();
      case QWEN2_5_VL -> QwenVision.qwen25();
      case QWEN2_MOE -> Qwen.qwen2Moe();
      case QWEN2_VL -> QwenVision.qwen2();
      case QWEN3 -> Qwen.qwen3();
      case QWEN3_5 -> QwenVision.qwen35();
      case QWEN3_5_MOE -> QwenVision.qwen35Moe();
      case QWEN3_5_MOE_TEXT -> QwenHybrid.qwen35MoeText();
      case QWEN3_5_TEXT -> QwenHybrid.qwen35Text();
      case QWEN3_MOE -> Qwen.qwen3Moe();
      case QWEN3_NEXT -> QwenHybrid.qwen3Next();
      case QWEN3_VL -> QwenVision.qwen3();
      case ROBERTA -> Bert.roberta();
      case SAM -> Sam.family();
      case SIGLIP -> Clip.siglip();
      case SIGLIP_TEXT_MODEL -> Clip.siglipText();
      case SIGLIP_VISION_MODEL -> Clip.siglipVision();
      case STARCODER2 -> Dense.starcoder2();
      case T5 -> TextToText.t5();
      case VIT -> Vit.family();
      case WHISPER -> Bart.whisper();
    };
  }
}
